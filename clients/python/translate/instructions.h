// The translations of Python's instructions, by family.
//
// One that returns false has emitted nothing that changes the program's state, and the instruction
// gets its generic translation.
#pragma once

#include "clients/python/profile/builtins.h"
#include "clients/python/translate/tracelet.h"

namespace tierup::python {

// control.cpp
/// The driver takes the frame on from the instruction.
void leaveToDriver(Tracelet& t);
/// Before the frame ends in native code: does without its CPython frame, or else leaves to the
/// driver.
void unlinkOrLeave(Tracelet& t);
/// Ends the frame with its result. `released` is all else that it still holds.
void leaveWith(Tracelet& t, const Operand& result, const std::vector<Operand>& released);
void translateBranch(Tracelet& t);
/// PUSH_EXC_INFO and POP_EXCEPT.
void translateHandledException(Tracelet& t);
void translatePrologue(Tracelet& t);
void translateReturn(Tracelet& t);
/// For a BUILD_TUPLE: in an inlined frame, returns its items if the tuple is the result.
void returnItemsIfInlined(Tracelet& t);

// variables.cpp
bool translateVariable(Tracelet& t);
/// A name's value in a watched dictionary, not retained. Nothing if it is unbound.
std::optional<Operand> loadName(Tracelet& t, PyObject* dict, PyObject* name);
/// A value as a local keeps it: unboxed if the function says so.
Operand asLocal(Tracelet& t, const Function& function, int local, const Operand& value);
/// Moves a value into a place of the heap that holds `old`, which may be 0 if `mayBeNull`. Gives
/// what is to be released.
Operand replaceReference(Tracelet& t, Field field, Val address, Val old, bool mayBeNull,
                         const Operand& value);

// attributes.cpp
bool translateLoadAttribute(Tracelet& t);
bool translateStoreAttribute(Tracelet& t);
bool translateSuperAttribute(Tracelet& t);
/// The object, which is this very class, as the class and its metaclass are now.
Val checkClass(Tracelet& t, const Operand& operand, PyTypeObject* type);
/// Making it is an effect.
Val newInstanceOf(Tracelet& t, Val pointer, PyTypeObject* type);

// operators.cpp
bool translateOperator(Tracelet& t);
bool translateUnary(Tracelet& t);
bool translateTruth(Tracelet& t);
void translateIdentity(Tracelet& t);
inline bool isNumber(Kind kind) { return kind >= Kind::Int && kind <= Kind::Bool; }
/// Checks a result of libm: Python has an error, or a rule of its own, for each that is not finite.
Val checkFinite(Tracelet& t, Val number);
/// A relation of COMPARE_OP between two numbers.
Val compareNumbers(Tracelet& t, int relation, const Operand& left, Kind leftKind,
                   const Operand& right, Kind rightKind);

// containers.cpp
/// The container is exactly of its Kind, or else of `subclass`, which inherits the operation.
Plan planSubscript(Tracelet& t, Signature signature, PyTypeObject* subclass = nullptr);
Plan planStoreSubscript(Tracelet& t, Signature signature, PyTypeObject* subclass = nullptr);
bool translateContains(Tracelet& t);
bool translateSlice(Tracelet& t);
bool translateBuild(Tracelet& t);
bool translateIntrinsic(Tracelet& t);
bool translateFormat(Tracelet& t);
bool translateUnpack(Tracelet& t);
bool translateAdd(Tracelet& t);
bool hasLength(Kind kind);
Val lengthOf(Tracelet& t, Val object, Kind kind);
/// Of a list, a tuple or a compact ASCII string; borrowed.
Val itemOf(Tracelet& t, Val sequence, Kind kind, Val index);
/// Of a bytes object or a byte array.
Val byteOf(Tracelet& t, Val sequence, Kind kind, Val index);
Val isAsciiCharacter(Tracelet& t, Val string);
/// The string of a code below 128.
Val asciiString(Tracelet& t, Val code);
/// Takes over the value.
void appendTo(Tracelet& t, Val list, const Operand& value);

// iteration.cpp
bool translateGetIterator(Tracelet& t);
bool translateIterate(Tracelet& t);
/// For a call of `range` whose result is iterated at once.
void iterateRange(Tracelet& t, const std::vector<Operand>& arguments);

// generators.cpp
void translateGeneratorPrologue(Tracelet& t);
void translateYield(Tracelet& t);
/// For a return. Gives what the generator held besides its locals.
Operand translateClosing(Tracelet& t);
/// For a FOR_ITER, a SEND, or a call of `next` or `send`.
Plan planResumption(Tracelet& t, Function* callee);
/// `otherwise` is for what is no generator.
bool translateResumption(Tracelet& t, void (*otherwise)(Tracelet&) = translateGenerically);
void completeResumption(Tracelet& t, const Operand& result);

// calls.cpp
bool translateCall(Tracelet& t);
bool translateMakeFunction(Tracelet& t);
/// The warm function that `callable` is now, if it takes just this many positional arguments.
Function* handlerOf(PyObject* callable, int arguments);
/// Checks that a value is a function with this code. Gives the object.
Val checkFunction(Tracelet& t, const Operand& callable, const Function& callee);
/// Completes the instruction by running a function, inlined if the daemon agrees. The callable and
/// the parameters are owned. The first `kept` operands stay on the stack meanwhile.
void invoke(Tracelet& t, Function& callee, const Operand& callable,
            const std::vector<Operand>& parameters, int kept);

// builtins.cpp
bool translateBuiltin(Tracelet& t, Builtin builtin);

}  // namespace tierup::python
