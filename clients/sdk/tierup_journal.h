/* Optional: what a VM adds to a recording, so that `tierup explain` can speak of the program's
 * source. proto/journal.proto explains the fields. No hook runs unless TIERUP_RECORD is set. */
#pragma once

#include "tierup.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The event that a hook is filling in. */
typedef struct tierup_entry tierup_entry;

typedef enum tierup_landmark_kind {
  TIERUP_LANDMARK_INTERPRETER = 1,
  TIERUP_LANDMARK_COLLECTOR,
  TIERUP_LANDMARK_JIT
} tierup_landmark_kind;

/* A C function that accounts for its own time, and for that of all it calls but native code. */
typedef struct tierup_landmark {
  const void* function;
  tierup_landmark_kind kind;
} tierup_landmark;

typedef struct tierup_position {
  const void* instruction;
  bool in_library;
  /* For a collector that is inlined or tail-called, and so has no landmark. */
  bool in_collector;
  /* The interpreter is at an instruction that it runs only for the JIT's sake. */
  bool in_counter;
} tierup_position;

/* Start.Library. `package` may be null. */
typedef struct tierup_library {
  const char* marker;
  const char* package;
} tierup_library;

/* An exit that has written its slots. The `resume` callback has not run yet. */
typedef struct tierup_exit_state {
  void* context;
  void* frame;
  /* What the `slots` callback gave. */
  void* slots;
  /* A TIERUP_EXIT_ constant. */
  uint32_t kind;
  tierup_frame innermost;
  bool is_inlined;
} tierup_exit_state;

/* The frames that a hook is listing. */
typedef struct tierup_callers tierup_callers;

/* Functions are as given to tierup_function_new. No hook may run the program or its collector. */
typedef struct tierup_journal_hooks {
  /* Calls tierup_entry_source, then tierup_entry_instruction and tierup_entry_local. It calls
   * nothing if the function is about to be freed. */
  void (*describe_source)(void* function, tierup_entry* entry);
  /* Calls tierup_entry_observation. */
  void (*describe_profile)(void* function, tierup_entry* entry);
  /* The leaf type in a slot, counted from what the `slots` callback gave; or, after
   * tierup_keep_inlined_frames, from the region's own frame if it lies there. */
  uint32_t (*type_in_slot)(const void* slots, uint32_t slot);
  /* Runs in a signal handler, between any two machine instructions of the VM's thread.
   * `compiled` says that native code, or C code that it called, is running. */
  tierup_position (*position)(void* user, bool compiled);
  const tierup_landmark* landmarks;
  size_t landmark_count;
  /* Optional. Whether the VM is taking itself apart, so that what it invalidates is not news. */
  bool (*is_shutting_down)(void* user);
  /* Optional. Calls tierup_entry_cause, if it can tell why this run of an exit happened. */
  void (*describe_exit)(const tierup_exit_state* exit, tierup_entry* entry);
  /* Optional. Calls tierup_callers_add for the running frames, innermost first, warm or not. It
   * runs wherever `position` does, and at exits. */
  void (*list_callers)(void* user, tierup_callers* callers);
  const tierup_library* libraries;
  size_t library_count;
} tierup_journal_hooks;

/* Before the first request. The hooks must outlive the VM. */
void tierup_set_journal_hooks(tierup_vm* vm, const tierup_journal_hooks* hooks);

typedef struct tierup_source {
  const char* name;
  const char* file;
  /* The file's text; null to have it read from the path `file`. */
  const char* text;
  uint32_t line;
  const void* bytecode;
  size_t bytecode_size;
  /* How many slots its frame has. */
  uint32_t slots;
} tierup_source;

/* Observations.Aspect */
typedef enum tierup_aspect {
  TIERUP_ASPECT_OPERATION,
  TIERUP_ASPECT_OPERANDS,
  TIERUP_ASPECT_RESULT,
  TIERUP_ASPECT_TARGET,
  TIERUP_ASPECT_CASE,
  TIERUP_ASPECT_COST,
  TIERUP_ASPECT_NOT_INLINED
} tierup_aspect;

void tierup_entry_source(tierup_entry* entry, const tierup_source* source);
/* In ascending order. `distance` is in bytes, from the start of the bytecode. */
void tierup_entry_instruction(tierup_entry* entry, uint32_t offset, uint32_t distance,
                              uint32_t line);
void tierup_entry_local(tierup_entry* entry, uint32_t slot, const char* name, uint32_t from,
                        uint32_t to);
void tierup_entry_observation(tierup_entry* entry, uint32_t offset, tierup_aspect aspect,
                              const char* text);

/* Exit.Reason */
typedef enum tierup_reason {
  TIERUP_REASON_UNKNOWN,
  TIERUP_REASON_STATED,
  TIERUP_REASON_MET,
  TIERUP_REASON_DROPPED,
  TIERUP_REASON_HANDOVER
} tierup_reason;

/* Only the reasons STATED and MET have a text. */
void tierup_entry_cause(tierup_entry* entry, tierup_reason reason, const char* text);

/* `file` and `text` are as in tierup_source. Only the first frame of each file is kept, so a hook
 * may leave out the others. False once no more are wanted. */
bool tierup_callers_add(tierup_callers* callers, const char* file, const char* text, uint32_t line);
/* Whether this memory is mapped. A signal may find a frame half made, with stale pointers. */
bool tierup_callers_can_read(tierup_callers* callers, const void* address, size_t size);

/* tierup_symbol_kill, with what happened: "the global '%s' was assigned". The subject, which may be
 * null, takes the place of the first %s. */
void tierup_symbol_kill_because(tierup_vm* vm, uint32_t symbol, const char* cause,
                                const char* subject);
/* Says why a function stays in the interpreter. */
void tierup_function_remark(tierup_function* function, const char* text);

#ifdef __cplusplus
}
#endif
