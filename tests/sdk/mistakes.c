/* A VM in C that makes the mistake named by its argument, and prints what the SDK says of it. With
 * "none", it prints what its one function, x + x, returns. */
#include <stdio.h>
#include <string.h>
#include <tierup/tierup.h>

static const char* mistake;
static tierup_vm* vm;
static uint32_t position;

static bool makes(const char* name) { return strcmp(mistake, name) == 0; }

static uint32_t emit(tierup_opcode opcode, size_t immediateCount, int64_t immediate,
                     size_t operandCount, uint32_t operand) {
  const uint32_t operands[] = {operand, operand};
  return tierup_emit(tierup_current_body(vm), opcode, &immediate, immediateCount, operands,
                     operandCount);
}

static bool translate(void* function) {
  (void)function;
  const uint32_t value = emit(TIERUP_OP_Get, makes("immediates") ? 0 : 1, 0, 0, 0);
  emit(TIERUP_OP_At, 1, 12, 0, 0);
  const uint32_t x = emit(TIERUP_OP_Unbox, 1, TIERUP_REP_INT, 1, value);
  tierup_opcode add = makes("rep") ? TIERUP_OP_FAdd : TIERUP_OP_Add;
  add = makes("opcode") ? (tierup_opcode)127 : add;
  emit(TIERUP_OP_Return, 0, 0, 1, emit(add, 0, 0, makes("operands") ? 1 : 2, x));

  const tierup_precondition isInt = {makes("precondition") ? 5 : 0, 1U << 1U, 0};
  const tierup_translation translation = {.offset = makes("untranslated") ? 12 : 8,
                                          .count = 1,
                                          .preconditions = &isInt,
                                          .precondition_count = 1};
  tierup_add_translation(vm, &translation);
  const uint8_t live = 1;
  tierup_add_point(vm, 8, &live, 1, 0);
  tierup_add_point(vm, 12, &live, 1, 0);
  const tierup_shape shape = {.name = "twice", .locals = 1, .position = position, .entry = 8};
  if (!makes("unended")) {
    tierup_end_function(vm, &shape);
  }
  return true;
}

/* Its code takes no exit. */
static void* slots(void* context, void* frame) {
  (void)context;
  return frame;
}
static int64_t resume(void* context, void* frame, const tierup_exit* exit) {
  (void)context;
  (void)frame;
  return exit->frames[0].offset;
}

static void addHelper(const char* name, const char* parameters, char result, uint32_t role) {
  /* None of them is ever called. */
  const tierup_helper helper = {makes("helper_name") ? NULL : name, parameters, result, role,
                                .address = makes("address") ? NULL : &vm};
  tierup_add_helper(vm, &helper);
}

int main(int argc, char** argv) {
  mistake = argv[argc - 1];
  const tierup_type types[] = {
      {"nil", TIERUP_REP_NONE, 0, false},
      {makes("type_name") ? NULL : "int", TIERUP_REP_INT, makes("tag") ? 0 : 1, false}};
  const tierup_description description = {.name = "mistakes",
                                          .types = types,
                                          .type_count = 2,
                                          .slot_size = 16,
                                          .tag_offset = 8,
                                          .save_position = 0,
                                          .push_frame = 1,
                                          .restore_frame = 2,
                                          .link = 3,
                                          .skipped_allocation = 4};
  const tierup_warm_start empty = {0};
  const tierup_callbacks callbacks = {.translate = makes("translate") ? NULL : translate,
                                      .slots = makes("slots") ? NULL : slots,
                                      .resume = makes("resume") ? NULL : resume,
                                      .warm_start = makes("warm_start") ? &empty : NULL};
  tierup_init();
  vm = tierup_vm_new(makes("no_description") ? NULL : &description,
                     makes("no_callbacks") ? NULL : &callbacks, NULL);
  addHelper("save_position", "iii", '-', TIERUP_ROLE_PLAIN);
  addHelper("push_frame", "iiiii", 'i', TIERUP_ROLE_PLAIN);
  addHelper("restore_frame", "ii", '-', TIERUP_ROLE_PLAIN);
  addHelper("link", "ii", 'i', TIERUP_ROLE_NEEDS_FRAMES);
  addHelper("skipped_allocation", "i", '-', TIERUP_ROLE_PLAIN);
  emit(makes("routine") ? TIERUP_OP_Get : TIERUP_OP_Int, 1, 0, 0, 0);
  emit(TIERUP_OP_Return, 0, 0, makes("routine_operands") ? 2 : 1, 0);
  addHelper("zero", "", 'i', TIERUP_ROLE_PLAIN);

  position = makes("position") ? 0 : tierup_symbol_new(vm, 0);
  tierup_function* function = tierup_function_new(vm, NULL, 1, 0, NULL);
  while (tierup_last_error(vm) == NULL &&
         tierup_site_reached(function, 0, 8, false) != TIERUP_RUN) {
  }
  if (tierup_last_error(vm) != NULL) {
    puts(tierup_last_error(vm));
  } else {
    int64_t slot[] = {21, 1};
    printf("%d\n", (int)function->sites[0].code(NULL, NULL, slot));
  }
  tierup_vm_free(vm);
  return 0;
}
