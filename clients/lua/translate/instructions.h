// The translations of Lua's instructions, by family.
//
// One that returns false has emitted nothing that changes the program's state, and the instruction
// gets its generic translation.
#pragma once

#include <functional>
#include <span>

#include "clients/lua/translate/tracelet.h"

namespace tierup::lua {

// generic.cpp
void translateGenerically(Tracelet& t);

// arithmetic.cpp
bool translateArithmetic(Tracelet& t);
bool translateUnary(Tracelet& t);
Val toFloat(const Operand& number);
/// Exits unless the float has an integer's value.
Val toExactInteger(Val number);

// comparison.cpp
bool translateOrder(Tracelet& t);
bool translateEquality(Tracelet& t);
void translateTruth(Tracelet& t);
Val isLess(const Operand& left, const Operand& right, bool orEqual);
Val isFalsy(const Operand& operand);

// upvalues.cpp
Operand getUpvalue(Tracelet& t, int index);
/// Exits if it holds anything else.
Operand tableInUpvalue(Tracelet& t, int index);
bool translateSetUpvalue(Tracelet& t);
bool translateClosure(Tracelet& t);
bool translateClose(Tracelet& t);
/// Closes the upvalues from a register up; exits if a value there needs its __close.
void closeFrom(Tracelet& t, int first, bool mayHaveToBeClosed);

// fields.cpp
/// For the instruction's own key.
Val findField(Tracelet& t, Val table, const Operand& key);
/// The same with no search, if both are constants and the table gets no new keys. An empty slot
/// may then have lost its key, so it must not be filled.
Val findSettledField(Tracelet& t, const Operand& table, const Operand& key);
/// In a table that the template has just made.
Val findTemplateField(Tracelet& t, Val table, const TableTemplate& model, size_t position);
Val loadField(Tracelet& t, Val table, TString* name);
/// The `__index` of a metatable that likely holds nothing else.
Val loadOnlyField(Tracelet& t, Val metatable);
/// What a metatable, which is not null, has for an event.
Val loadHandler(Tracelet& t, Val metatable, TMS event);

// table_reads.cpp
bool translateGet(Tracelet& t);
bool translateLength(Tracelet& t);
/// An operand that is a key. A float that has always been an integer's value becomes that integer.
Operand keyIn(Tracelet& t, int reg);
/// What the table itself has for a key.
Val loadOwn(Tracelet& t, const Operand& object, const Operand& key);
Val elementAt(Val table, Val index);
/// The slot of an integer key, wherever it is.
Val findElement(Tracelet& t, Val table, Val key);
/// The same for one that is not within the array's limit.
Val findOutsideArray(Tracelet& t, Val table, Val key);
/// A slot's value as a register holds it: any vacancy as nil.
Operand valueOrNil(Val value);
Val stringLength(const Operand& string);
void guardNoHandler(Tracelet& t, Val table, TMS event, bool mayHaveMetatable);

// table_writes.cpp
bool translateSet(Tracelet& t);
bool translateNewTable(Tracelet& t);
bool translateSetList(Tracelet& t);
void setElement(Tracelet& t, Val table, Val key, const Operand& value, bool mayBeOutside);
/// Leaves the collector's next step to the interpreter, before an allocation.
void guardNoCollectionDue(Tracelet& t);

// strings.cpp
bool translateConcat(Tracelet& t);
/// The result of a helper that makes a string. Exits if it gives none.
Operand newString(Tracelet& t, Helper helper, std::initializer_list<Val> arguments,
                  ExitKind ifNone = ExitKind::Interrupt);
/// A short or a long one.
Operand anyString(Tracelet& t, Val string);
Operand characterOf(Tracelet& t, Val code);

// loops.cpp
bool translateForPrep(Tracelet& t);
bool translateForLoop(Tracelet& t);
bool translateIteratorPrep(Tracelet& t);
bool translateIteratorCall(Tracelet& t);
void translateIteratorLoop(Tracelet& t);
/// The step of the numeric loop whose OP_FORLOOP is at `pc`, if the source spells it out.
std::optional<int> literalStep(const Proto* proto, int pc);

// calls.cpp
void translateCall(Tracelet& t, bool isTrusted);
bool translateTailCall(Tracelet& t);
bool translateReturn(Tracelet& t);
bool translateYield(Tracelet& t, int arguments);
/// Makes these the results of the call at `pc`, and goes on after it.
void finishCallWith(Tracelet& t, int pc, std::vector<Operand> results);

// protected_calls.cpp
bool translateProtectedCall(Tracelet& t);

// open_results.cpp
/// The numbers of open results that an instruction has taken, of those that a Place can count.
struct OpenCounts {
  struct Entry {
    int count;
    double share;
  };
  /// Ascending.
  std::vector<Entry> entries;
  /// It has taken no other.
  bool isComplete = false;

  [[nodiscard]] bool isOne() const { return isComplete && entries.size() == 1; }
  [[nodiscard]] double shareOf(int count) const;
};
OpenCounts openCountsOf(const Function& function, int pc);
/// Whether registers from `first` on can hold so many open results.
bool hasRoomForOpenResults(const Proto* proto, int first, int count);
/// Goes to the counted place of an instruction for which `matches(count)` holds, after
/// `provide(count)`. True if it has always taken just one of these: the tracelet has then left, or
/// is to go on there. Otherwise other counts fall through.
bool dispatchOnOpenCount(Tracelet& t, int pc, const std::function<Val(int)>& matches,
                         const std::function<void(int)>& provide = nullptr);
/// The same for results that reach up to L->top.
bool dispatchOnTop(Tracelet& t, int pc);

// varargs.cpp
bool translateVararg(Tracelet& t);
/// Where the frame's function was when it was called, and so where its results go.
Val frameOrigin(Tracelet& t);

// builtins.cpp
bool translateBuiltinCall(Tracelet& t);
/// The one Builtin that an instruction has called.
std::optional<Builtin> usualBuiltin(const tierup_profile& profile);
/// Whether it is `select`'s "#".
bool isCountSelector(const std::optional<TValue>& constant);
void guardBuiltin(Tracelet& t, int reg, Builtin builtin);

// text_functions.cpp
/// Falls through to the real call.
void offerTextFunction(Tracelet& t, Builtin builtin, int arguments);

// inlining.cpp
/// A Lua function that an instruction has called.
struct Callee {
  Proto* proto;
  /// Its only closure, if it has just one.
  LClosure* closure;
  double share;
  /// Set for a metamethod.
  std::optional<TMS> event;
  /// Unless that is looked up each time: the metatable that has it, and the function.
  Table* metatable = nullptr;
  Assumed handler;
};
struct Callees {
  /// Those worth offering, in the order first seen, which more runs do not change.
  std::vector<Callee> inlinable;
  /// The instruction called nothing else.
  bool isComplete = false;
};
/// For a call at `base` of the value in `reg`.
Callees calleesOf(Tracelet& t, int reg, int base, int arguments);
/// Calls `offer` for each, with the number of arguments that it gets, where `called` leads to
/// that callee. For a `__call`, the registers have moved up. Falls through to the real call.
void offerCallees(Tracelet& t, const Callees& callees, const Operand& called, int base,
                  int arguments, const std::function<void(const Callee&, int)>& offer);
/// Exits unless the stack has the room that Lua asks for. The callee's frame is to start at
/// `origin`, and Lua's top is `values` slots above that.
void guardStackRoom(Tracelet& t, Val origin, int values, Val registers);
/// The same for a known callee, which may have to move its frame.
void guardStackRoom(Tracelet& t, Val origin, int values, const Proto* callee, int arguments);
/// Lua counts the call of a metamethod or an iterator as a C call. Exits if that limit is near.
void guardRoomForCCall(Tracelet& t);
struct InlineSite {
  int base;
  /// How many results to take, and how many the frame is said to want.
  int results;
  ResultRule rule;
  int wanted;
  int status;
  Label returned;
  Label left;
};
void offerInlineCall(Tracelet& t, const Callee& callee, int arguments, const InlineSite& site);
/// `values` are the function and its arguments. The locals are the callee's already.
void offerInlineTail(Tracelet& t, const Callee& callee, const std::vector<Val>& values);
/// Offers the metamethods for an event of a table's usual metatables, and ends the translation with
/// `useResult` or, if the offer is declined, generically. `pc` is where Lua would call them from.
/// Without `useResult`, they are asked for no result.
bool inlineHandler(Tracelet& t, const std::function<Val()>& table, TMS event, int pc,
                   const std::function<std::vector<Operand>()>& arguments,
                   const std::function<void(const Operand&)>& useResult);

}  // namespace tierup::lua
