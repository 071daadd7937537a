/* The SDK: what a VM calls to profile itself and to run the daemon's code.
 *
 * docs/sdk.md is the manual. tierup.proto explains the fields that are sent, and ops.def the
 * micro-ops. The SDK starts no thread. One thread at a time may use a tierup_vm and all that
 * belongs to it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tierup_vm tierup_vm;
typedef struct tierup_body tierup_body;

/* A region's code. The result is a status that only the VM reads. */
typedef int64_t (*tierup_code)(void* context, void* frame, void* slots);

/* Reads the environment and the working folder, once per process, so call it when the VM starts.
 * False if the JIT is off. */
bool tierup_init(void);
/* TIERUP_MODE is eager: a VM should run all the native code that it can, worthwhile or not. */
bool tierup_is_eager(void);
/* False if code must arrive at the same step on every run, so nothing may depend on a clock. */
bool tierup_has_budget(void);
/* How many calls and loop iterations a function runs before it is worth a tierup_function:
 * `usual`, unless the mode says otherwise. The dearer a VM's profiling, the more it should ask. */
int32_t tierup_warmup(int32_t usual);
/* Asked before a function is made warm, so that a short program pays nothing: 0 if it may be, or
 * how many more hits it must have first. `hits` are its calls and iterations so far, and `code` is
 * a hash of its instructions, which stays in the process. Code that was warm and did not repay
 * that must run longer when it is loaded again. Any thread may call this and the next. */
int32_t tierup_admit(uint64_t code, uint64_t hits);
/* Many copies of this code were warm, and none ran long enough to repay that. A VM that pays
 * for each hit should not count this one. Ask once for each copy: now and then one is tried. */
bool tierup_is_vain(uint64_t code);

/* For a VM that is about to start a program other than by `fork`. If the process has come to adopt
 * orphans, this keeps it from adopting the services that such a child would start. Any thread may
 * call it. */
void tierup_before_spawn(void);
/* The VM has run this much quicker than its stock build would have, by other means than native
 * code. The JIT may spend that too. Any thread may call this. */
void tierup_add_savings(uint32_t nanoseconds);
/* The lowest stack pointer at which the calling thread may still enter native code. It can
 * come down as the stack grows, so ask again at each entry from the interpreter. */
uintptr_t tierup_stack_limit(void);

/* ---- Bodies ---- */

typedef enum tierup_opcode {
#define TIERUP_OP(name, ...) TIERUP_OP_##name,
#include "proto/ops.def"
#undef TIERUP_OP
} tierup_opcode;

/* The numbers of immediates; ops.h explains them. */
enum { TIERUP_REP_NONE, TIERUP_REP_INT, TIERUP_REP_FLOAT, TIERUP_REP_BOOL, TIERUP_REP_VALUE };
enum {
  TIERUP_WIDTH_U8,
  TIERUP_WIDTH_I8,
  TIERUP_WIDTH_U16,
  TIERUP_WIDTH_I16,
  TIERUP_WIDTH_U32,
  TIERUP_WIDTH_I32,
  TIERUP_WIDTH_I64,
  TIERUP_WIDTH_F64,
  TIERUP_WIDTH_VALUE
};
enum { TIERUP_EXIT_SPECULATION, TIERUP_EXIT_INTERRUPT, TIERUP_EXIT_UNSEEN, TIERUP_EXIT_BOUNDARY };

/* The body under construction: a routine's or a translation's. */
tierup_body* tierup_current_body(tierup_vm* vm);
/* Appends a micro-op. The result is what later ops name as their operand. */
uint32_t tierup_emit(tierup_body* body, tierup_opcode opcode, const int64_t* immediates,
                     size_t immediateCount, const uint32_t* operands, size_t operandCount);

/* ---- The VM ---- */

typedef struct tierup_type {
  const char* name;
  uint32_t payload; /* TIERUP_REP_NONE, TIERUP_REP_INT or TIERUP_REP_FLOAT */
  uint64_t tag;
  bool is_reference;
} tierup_type;

typedef struct tierup_memory_class {
  const char* name;
  bool is_constant;
  bool is_volatile;
} tierup_memory_class;

/* Helper.Role of tierup.proto. */
enum {
  TIERUP_ROLE_PLAIN,
  TIERUP_ROLE_NEEDS_FRAMES,
  TIERUP_ROLE_ALLOCATES,
  TIERUP_ROLE_PROJECTS,
  TIERUP_ROLE_BARRIER
};

typedef struct tierup_helper {
  const char* name;
  /* A letter for each parameter and for the result, as in ops.def: i, f, b, v or -. */
  const char* parameters;
  char result;
  uint32_t role;
  /* Memory classes, a bit for each. */
  uint64_t reads;
  uint64_t writes;
  /* The C function, or the data that `extern` names. A routine needs one only if an exit calls it.
   */
  void* address;
  bool is_cold;
  bool has_fresh_part;
  uint32_t fresh_part;
} tierup_helper;

typedef struct tierup_description {
  const char* name;
  const tierup_type* types;
  size_t type_count;
  uint32_t missing_type;
  /* Unused after tierup_use_pointer_slots or tierup_use_nan_boxes. */
  uint32_t slot_size, payload_offset, tag_offset;
  const tierup_memory_class* classes;
  size_t class_count;
  /* Helpers, by the order in which they are added. */
  uint32_t save_position, push_frame, restore_frame, link, skipped_allocation;
  uint32_t interrupt_offset, interrupt_mask;
  /* If true, these two helpers take the place of `skipped_allocation`. */
  bool counts_references;
  uint32_t retain, release;
} tierup_description;

/* A frame that an exit leaves to the interpreter. */
typedef struct tierup_frame {
  void* function; /* as given to tierup_function_new */
  uint32_t offset;
  uint32_t base; /* the slot of its local 0, counted from the outermost frame's */
  int64_t word;
} tierup_frame;

typedef struct tierup_exit {
  /* Outermost first. The first is the real frame; the VM must push the others. */
  const tierup_frame* frames;
  size_t frame_count;
  /* The profile missed something: record these frames as they go on. */
  bool record;
  /* An object could not be rebuilt, and the missing type stands in for it. */
  bool out_of_memory;
  /* If `push_frame` takes a closure: an array of slots, with that of each frame but the first. */
  const void* closures;
} tierup_exit;

typedef struct tierup_function tierup_function;
typedef struct tierup_note tierup_note;

/* For warm start, which hands profiles from one process to the next. A key is one of a profile's
 * `targets`, and its recipe is whatever finds the same thing in another process. `root` is the
 * function whose site or exit is asking for code. Functions are as given to tierup_function_new.
 * The daemon stores fingerprints and recipes, so neither may depend on the text of a string. */
typedef struct tierup_warm_start {
  /* Equal in two processes only if the function has the same instructions. */
  uint64_t (*fingerprint)(void* function);
  uint32_t (*key_of)(void* function);
  /* Makes the function warm if it is not. Null if the key is no function's. */
  tierup_function* (*function_of)(void* root, uint32_t key);
  /* Calls tierup_note_recipe for each key in turn. False if one has no recipe. */
  bool (*describe)(void* root, const uint32_t* keys, size_t count, tierup_note* note);
  /* False if the recipe finds nothing. */
  bool (*resolve)(void* root, const char* recipe, size_t size, uint32_t* key);
  /* Passes what the VM has profiled besides the tierup_profiles to tierup_note_number,
   * tierup_note_key and tierup_note_targets, which write it to the note or replace it from there.
   */
  void (*transfer)(void* function, tierup_note* note);
} tierup_warm_start;

typedef struct tierup_callbacks {
  /* Describes a function with tierup_add_point, tierup_add_translation and tierup_end_function.
   * Returns false, having described nothing, if the function is about to be freed. */
  bool (*translate)(void* function);
  /* A region's third argument, now: the address of the frame's local 0, or after
   * tierup_keep_inlined_frames that of an inlined callee's. */
  void* (*slots)(void* context, void* frame);
  /* Completes the frames after an exit has written their slots. Gives the region's status. It may
   * longjmp, or run the inlined frames to their ends. */
  int64_t (*resume)(void* context, void* frame, const tierup_exit* exit);
  /* An exit at this offset stays hot although the profile has nothing new. Returns false if the VM
   * already speculates on nothing there. Null means always false. */
  bool (*distrust)(void* function, uint32_t offset);
  /* Code was invalidated: every native frame must exit when control comes back to it.
   * May be null if no symbol dies while native code is on the stack. */
  void (*interrupt)(void* user);
  /* Calls tierup_function_running for each function with a frame that may be native.
   * May be null if native code never calls back into the interpreter. */
  void (*list_running)(void* user);
  /* Null if every process is to profile for itself. */
  const tierup_warm_start* warm_start;
  /* What the sites that rest wait for may have come, so they should count their hits again. May be
   * null. */
  void (*wake)(void* user);
} tierup_callbacks;

/* Opens no connection: the first request does. The description must outlive the VM. A mistake in
 * these, such as a null callback, is reported in place of that request. */
tierup_vm* tierup_vm_new(const tierup_description* description, const tierup_callbacks* callbacks,
                         void* user);
void tierup_vm_free(tierup_vm* vm);
/* Why the latest compile failed or the latest session ended; null if none has. Valid until the
 * next call into the SDK or into native code. */
const char* tierup_last_error(const tierup_vm* vm);
/* Adds the next helper, before any function. Ops emitted since the last one make it a routine. */
void tierup_add_helper(tierup_vm* vm, const tierup_helper* helper);

/* ---- More of the description. Call these after tierup_vm_new, and before any function. ---- */

/* What things take in this VM, roughly, in picoseconds. The SDK times the rest of its work, and
 * keeps all of it within a budget. Without this call it assumes a VM such as Lua's. */
typedef struct tierup_costs {
  uint32_t warm;   /* making a function warm, for each of its instructions */
  uint32_t record; /* recording an instruction */
  uint32_t exit;   /* an exit, and the entry after it */
  uint32_t hit;    /* counting a hit of a site */
  uint32_t gain;   /* what first-tier code saves on an instruction */
} tierup_costs;
void tierup_set_costs(tierup_vm* vm, const tierup_costs* costs);

/* Warm start fetches the notes of a group of functions in one round trip. `groupOf` gives the same
 * number for those of one source file in every process, or 0 for a function that is on its own, as
 * all are without this call. The daemon sees it, as it does a fingerprint. */
void tierup_group_notes(tierup_vm* vm, uint64_t (*groupOf)(void* function));

/* A value is one word, `payload | tag`: PointerSlot of tierup.proto. */
void tierup_use_pointer_slots(tierup_vm* vm, uint32_t tagMask, uint32_t immortalOffset,
                              uint32_t immortalMask);

typedef struct tierup_nan_pattern {
  uint64_t bits;
  uint32_t payload_bits;
  bool is_signed;
} tierup_nan_pattern;

/* A value is a double or a NaN: NanBox of tierup.proto. There is a pattern for each type. */
void tierup_use_nan_boxes(tierup_vm* vm, uint64_t boxMask, const tierup_nan_pattern* patterns);

/* An inlined frame stays pushed until this helper pops it: FrameProtocol.pop_frame. */
void tierup_keep_inlined_frames(tierup_vm* vm, uint32_t popFrame);
/* At most this many inlined frames lie above a region's own, whatever the daemon's settings. */
void tierup_limit_inlining(tierup_vm* vm, uint32_t frames);
/* Makes real calls cheaper, in a VM that keeps the rules of VmDescription.allows_reloads. */
void tierup_allow_reloads(tierup_vm* vm);

/* The SDK checks that a `link` leads to a hit of its site, and warns if not. This saves that call
 * at each link, for a VM that is known to count them. */
void tierup_trust_link(tierup_vm* vm);

/* The pointer of a box that is not made yet. */
enum { TIERUP_UNMADE = -8 };

/* Box of tierup.proto. */
typedef struct tierup_box {
  uint32_t payload; /* TIERUP_REP_INT or TIERUP_REP_FLOAT */
  uint32_t open, test, make, make_at_exit;
  int64_t shared_min, shared_max;
} tierup_box;

/* These three are for a VM that counts references. Kinds of box are numbered from 0. */
void tierup_add_box(tierup_vm* vm, const tierup_box* box);
/* In an object from `allocate`, each I64 field of this class holds a counted reference or 0. */
void tierup_own_class(tierup_vm* vm, uint32_t memoryClass);
/* This allocating helper's objects release those fields from the last to the first. */
void tierup_releases_backwards(tierup_vm* vm, uint32_t helper);

/* ---- Symbols: values and assumptions of this process ---- */

/* Never 0. */
uint32_t tierup_symbol_new(tierup_vm* vm, uint64_t value);
/* Invalidates all code that mentions the symbol, even if it is running or still on its way. */
void tierup_symbol_kill(tierup_vm* vm, uint32_t symbol);
bool tierup_symbol_is_alive(const tierup_vm* vm, uint32_t symbol);
/* 0 for a dead symbol. */
uint64_t tierup_symbol_value(const tierup_vm* vm, uint32_t symbol);

/* ---- Profiles ---- */

enum { TIERUP_DISTRIBUTION_SIZE = 4 };

/* The first few different keys seen, with their counts. A count of 0 marks a free entry. */
typedef struct tierup_distribution {
  uint32_t keys[TIERUP_DISTRIBUTION_SIZE];
  uint16_t counts[TIERUP_DISTRIBUTION_SIZE];
  uint16_t other;
} tierup_distribution;

/* What was seen at one instruction. The VM gives the keys, bits and note their meaning. */
typedef struct tierup_profile {
  uint32_t count;
  uint32_t taken;
  uint32_t flags;
  uint32_t results;
  uint32_t note;
  tierup_distribution types;
  tierup_distribution targets;
} tierup_profile;

/* An instruction at which native code may start. */
typedef struct tierup_site {
  tierup_code code;
  /* The interpreter counts this down, and calls tierup_site_reached when it is negative. One that
   * counts by samples may take many hits off at once. */
  int32_t countdown;
  /* Code was requested here, so a translation must start here. */
  bool is_entry;
} tierup_site;

struct tierup_function {
  /* One of each for every instruction. */
  tierup_site* sites;
  tierup_profile* profile;
  /* What `inline_call` names. */
  uint32_t id;
  /* How many more instructions to record. */
  int32_t window;
  /* Changes whenever the profile shows something for the first time. */
  uint32_t version;
};

/* The SDK keeps `*entryCell`, if there is one, pointing at the code of `entrySite`, and restores
 * its present value whenever there is none. */
tierup_function* tierup_function_new(tierup_vm* vm, void* user, uint32_t instructions,
                                     uint32_t entrySite, tierup_code* entryCell);
/* Follows tierup_function_new, for a VM that asks tierup_admit or tierup_is_vain. */
void tierup_function_admitted(tierup_function* function, uint64_t code, uint64_t hits);
/* A frame that is being recorded is about to call this function, which starts at this site. The
 * call is recorded too if the function needs that to be inlined. */
void tierup_expect_call(tierup_function* callee, uint32_t site);
void tierup_function_free(tierup_function* function);
void tierup_function_running(tierup_function* function);

/* Counts one run of an instruction. Null, and nothing is counted, once the window is spent. */
tierup_profile* tierup_record(tierup_function* function, uint32_t instruction);
void tierup_observe(tierup_function* function, tierup_distribution* distribution, uint32_t key);
/* Counts a key that is not worth an entry. */
void tierup_observe_other(tierup_function* function, tierup_distribution* distribution);
void tierup_observe_bits(tierup_function* function, uint32_t* set, uint32_t bits);

/* From the callbacks of tierup_warm_start. */
void* tierup_note_function(const tierup_note* note); /* the one whose profile it is */
void tierup_note_recipe(tierup_note* note, const char* bytes, size_t size);
void tierup_note_number(tierup_note* note, uint32_t* number);
/* One key, as in `targets`: it travels as its recipe. */
void tierup_note_key(tierup_note* note, uint32_t* key);
void tierup_note_targets(tierup_note* note, tierup_distribution* targets);

/* ---- Entering native code ---- */

typedef enum tierup_action {
  TIERUP_INTERPRET,
  TIERUP_RECORD, /* interpret, and call tierup_record for each instruction of this frame */
  TIERUP_RUN     /* call the site's code */
} tierup_action;

/* A safe point: sends requests, installs replies and frees code. `offset` is the site's point. A
 * continuation is a site after a call, which is compiled only if other code does not cover it. */
tierup_action tierup_site_reached(tierup_function* function, uint32_t site, uint32_t offset,
                                  bool isContinuation);

/* No reply is on its way: there is no daemon, or it has been silent for 2 s. A VM that pays
 * for each hit of a site should stop counting those that wait. */
bool tierup_is_stalled(const tierup_vm* vm);
/* The site that was just reached waits for the budget, for its turn to ask, or for a daemon. Such a
 * VM can stop counting it until `wake` is called. That happens only at a safe point, so a VM must
 * go on counting some site of each loop and recursion. */
bool tierup_may_rest(const tierup_function* function, uint32_t site);

/* ---- Translating, from the `translate` callback ---- */

typedef struct tierup_precondition {
  uint32_t slot;
  uint64_t type;
  uint64_t accepts;
} tierup_precondition;

typedef struct tierup_postcondition {
  uint32_t slot;
  uint64_t type;
  bool changed;
} tierup_postcondition;

typedef struct tierup_arc {
  uint32_t target;
  uint64_t count;
} tierup_arc;

typedef struct tierup_translation {
  uint32_t offset;
  uint64_t count;
  const tierup_precondition* preconditions;
  size_t precondition_count;
  const tierup_postcondition* postconditions;
  size_t postcondition_count;
  const tierup_arc* arcs;
  size_t arc_count;
  const uint64_t* call_counts;
  size_t call_count;
} tierup_translation;

/* Whether a path names a regular file. A program can often give its code any text as a file name,
 * so only one that passes should reach a daemon. */
bool tierup_is_file(const char* path);

typedef struct tierup_shape {
  /* The daemon logs it: the names of a file and a function, and nothing made at run time. */
  const char* name;
  uint32_t locals;
  uint32_t frame_size;
  uint32_t position;
  uint32_t entry;
} tierup_shape;

/* Adds a translation whose body is the ops emitted since the last one. */
void tierup_add_translation(tierup_vm* vm, const tierup_translation* translation);
/* Points are added in ascending order. */
void tierup_add_point(tierup_vm* vm, uint32_t offset, const uint8_t* live, size_t liveBytes,
                      uint32_t stackDepth);
void tierup_end_function(tierup_vm* vm, const tierup_shape* shape);

#ifdef __cplusplus
}
#endif
