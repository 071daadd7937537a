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
bool translateSetUpvalue(Tracelet& t);
bool translateClosure(Tracelet& t);
bool translateClose(Tracelet& t);
/// Closes the upvalues from a register up; exits if a value there needs its __close.
void closeFrom(Tracelet& t, int first, bool mayHaveToBeClosed);

// table_reads.cpp
bool translateGet(Tracelet& t);
bool translateLength(Tracelet& t);
Val findField(Tracelet& t, Val table, const Operand& key);
Val elementAt(Val table, Val index);
/// The slot of an integer key, wherever it is.
Val findElement(Tracelet& t, Val table, Val key);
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
bool translateVararg(Tracelet& t);
/// How many open results an instruction has always taken, if a Place can count them.
std::optional<int> usualOpenCount(const Function& function, int pc);
/// Checks that count against L->top, and gives the counted place.
Place guardOpenCount(Tracelet& t, int pc, int count);

// builtins.cpp
bool translateBuiltinCall(Tracelet& t);
/// The one Builtin that an instruction has called.
std::optional<Builtin> usualBuiltin(const tierup_profile& profile);
void guardBuiltin(Tracelet& t, int reg, Builtin builtin);

// inlining.cpp
/// A Lua function that an instruction has called.
struct Callee {
  Proto* proto;
  /// Its only closure, if it has just one.
  LClosure* closure;
  double share;
};
struct Callees {
  /// Those worth offering, in the order first seen, which more runs do not change.
  std::vector<Callee> inlinable;
  /// The instruction called nothing else.
  bool isComplete = false;
};
Callees calleesOf(Tracelet& t, int base, int arguments);
Val isCallee(Tracelet& t, const Operand& value, const Callee& callee);
/// Pads the arguments above `base`, and exits unless the stack has room for the callee there.
void prepareFrame(Tracelet& t, const Proto* callee, int base, int arguments);
struct InlineSite {
  int base;
  int arguments;
  /// How many results to take, and how many the frame is said to want.
  int results;
  int wanted;
  int status;
  Label returned;
  Label left;
};
/// A warm function's id. The code is invalidated if that function is made cold again.
uint32_t nameForInlining(Tracelet& t, const Proto* callee);
void offerInlineCall(Tracelet& t, const Callee& callee, const InlineSite& site);
/// Lua counts the calls of iterators and metamethods against its limit of nested C calls. An
/// inlined one is counted only from an exit on, so it must not be part of a recursion.
bool isFreeOfRecursion(const Proto* proto);
/// Offers the metamethod for an event of a table's usual metatable, and ends the translation with
/// `useResult` or, if the offer is declined, generically. `pc` is where Lua would call it from.
bool inlineHandler(Tracelet& t, const std::function<Val()>& table, TMS event, int pc,
                   const std::function<std::vector<Operand>()>& arguments,
                   const std::function<void(const Operand&)>& useResult);

}  // namespace tierup::lua
