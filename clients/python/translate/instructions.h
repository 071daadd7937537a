// The translations that are more than the generic one. Each falls back on that where it must.
#pragma once

#include "clients/python/profile/arrays.h"
#include "clients/python/translate/tracelet.h"

namespace tierup::python {

// variables.cpp
/// False for an instruction that is not about locals, cells or globals.
bool translateVariable(Tracelet& t);
/// The value of a name in a module's dictionary, owned. The plan is empty if it is not there.
std::function<Operand()> planName(Tracelet& t, PyObject* dict, PyObject* name);

// control.cpp
void translatePrologue(Tracelet& t);
void translateResume(Tracelet& t);
void translateBranch(Tracelet& t);
void translateReturn(Tracelet& t);

// generators.cpp
/// For `invoke`, whose call is about to be made: the new generator, which takes the parameters and
/// the function over.
Operand startGenerator(Tracelet& t, const Function& callee, const Operand& function,
                       const Operands& parameters);
/// A FOR_ITER or a SEND, for a generator of this function.
Plan planResumption(Tracelet& t, Function& callee);
void translateSend(Tracelet& t);
void translateGetDelegate(Tracelet& t);
void translateYield(Tracelet& t);

// closures.cpp
void translateMakeFunction(Tracelet& t);
void translateFunctionAttribute(Tracelet& t);

// arithmetic.cpp
Plan planArithmetic(Tracelet& t, Signature kinds);
void translateUnary(Tracelet& t);
/// A comparison of numbers of these kinds.
Val compareNumbers(Tracelet& t, int relation, const Operand& left, Kind leftKind,
                   const Operand& right, Kind rightKind);
Val relate(Tracelet& t, int relation, Val x, Val y, bool areFloats = false);
Val checkFinite(Tracelet& t, Val number);
/// By an NB_ constant. These check for what raises or does not fit.
Val floatResult(Tracelet& t, int operation, Val x, Val y);
Val intResult(Tracelet& t, int operation, Val x, Val y);

// wide_ints.cpp
/// For every case that the instruction has had.
Plan planWideArithmetic(Tracelet& t);

// complex.cpp
Operand newComplex(Tracelet& t, Val real, Val imaginary);
Plan planComplexArithmetic(Tracelet& t, Signature kinds);
Plan planComplexPart(Tracelet& t, PyObject* name);
Operand magnitudeOf(Tracelet& t, const Operand& operand);

// numpy.cpp
Field scalarValueOf(Kind kind);
Operand newScalar(Tracelet& t, Kind kind, Val number);
Plan planNumpyArithmetic(Tracelet& t, Signature kinds);
Plan planNumpyComparison(Tracelet& t, Signature kinds);

// operators.cpp
void translateOperator(Tracelet& t);
void translateTruth(Tracelet& t);
/// Empty if it takes a call to tell.
std::function<Val(const Operand&)> planTruth(Tracelet& t, PyTypeObject* type);

// containers.cpp
/// A position within the length, counted from the end if the index is negative.
Val checkedIndex(Tracelet& t, Val index, Val length);
Val lengthOf(Tracelet& t, Val object, Kind kind);
/// The pointer at a checked index of a list, a tuple or an ASCII string.
Val itemOf(Tracelet& t, Val sequence, Kind kind, Val index);
Val byteOf(Tracelet& t, Val sequence, Kind kind, Val index);
Val isAscii(Tracelet& t, Val string);
Val isAsciiCharacter(Tracelet& t, Val string);
/// The immortal string of one ASCII character.
Val asciiString(Tracelet& t, Val code);
void appendTo(Tracelet& t, Val list, const Operand& value);
/// The value in a dictionary, borrowed, or 0.
Val findKey(Tracelet& t, Val dict, const Operand& key, Kind keyKind);
/// It may exit. Its items are stored next, and then it takes them over.
Val allocateTuple(Tracelet& t, int64_t size);
Operand finishTuple(Tracelet& t, Val tuple, const Operands& items);
/// Both steps at once.
Operand buildTuple(Tracelet& t, const Operands& items);
/// Checks for a tuple of this size, and borrows its items.
Operands itemsOfTuple(Tracelet& t, const Operand& operand, int size);
/// `subclass` is null for the built-in type itself.
Plan planSubscript(Tracelet& t, Signature kinds, PyTypeObject* subclass = nullptr);
Plan planStoreSubscript(Tracelet& t, Signature kinds, PyTypeObject* subclass = nullptr);
void translateDeleteItem(Tracelet& t);
void translateContains(Tracelet& t);
void translateDisplay(Tracelet& t);
void translateAddition(Tracelet& t);
void translateUnpack(Tracelet& t);

// slices.cpp
Plan planConstantSlice(Tracelet& t, Kind kind, PyObject* key);
void translateSlice(Tracelet& t);
void translateSteppedSlice(Tracelet& t);

// iteration.cpp
Operand buildRange(Tracelet& t, const Operands& arguments);
void translateGetIterator(Tracelet& t);
void translateIterate(Tracelet& t);

// attributes.cpp
void translateLoadAttribute(Tracelet& t);
void translateStoreAttribute(Tracelet& t);
void translateSuperAttribute(Tracelet& t);
void translateSpecialMethod(Tracelet& t);
/// It may exit, and then takes `self` over.
Operand newBoundMethod(Tracelet& t, Val function, const Operand& self);
/// Stores by a name, for an instance of any class. Gives the old value.
Operand setAttribute(Tracelet& t, const Operand& owner, Val name, const Operand& value,
                     bool isAsObject);
/// An instance of the class, which has been checked, with no attributes.
Val allocateInstance(Tracelet& t, PyTypeObject* type);

// calls.cpp
void translateCall(Tracelet& t);

// invocation.cpp
/// Null unless this is a warm Python function that takes just this many positional arguments.
Function* calleeTaking(PyObject* callable, int arguments);
/// Checks that an object is a function that runs the callee's translations.
void checkFunction(Tracelet& t, Val function, const Function& callee);
/// Calls it for the instruction, which keeps this many operands meanwhile. The callee takes over
/// the function and the parameters, and dropping what is `spent` runs no code. Gives the result,
/// which is on the stack above the kept operands. From there an exit completes the instruction.
Operand invoke(Tracelet& t, Function& callee, const Operand& function, const Operands& parameters,
               int kept, const Operands& spent = {});
/// Null if calls of it are offered for inlining.
const char* obstacleToInlining(const Function& callee);

// special_methods.cpp
/// Calls a method that C code would, for an instruction that keeps all its operands meanwhile.
using MethodCall = std::function<Operand(const Operands& arguments)>;
/// Empty unless this is a warm Python function that takes so many arguments.
MethodCall planMethodCall(Tracelet& t, PyObject* function, int count);
/// Completes an instruction that has no use for its method's result.
void finishStore(Tracelet& t, const Operand& result);
Plan planTruthMethod(Tracelet& t, PyTypeObject* type);
/// `len` of an instance, once the callable has been checked.
Plan planLength(Tracelet& t, PyTypeObject* type);
Plan planContainsMethod(Tracelet& t, PyTypeObject* type);
Plan planGetIterator(Tracelet& t, PyTypeObject* type);
Plan planNext(Tracelet& t, PyTypeObject* type);

// arrays.cpp
/// An item of an `array.array`, which this class is.
Plan planArrayItem(Tracelet& t, PyTypeObject* type);
/// An item of a `memoryview` or of numpy's array. The third kind is that of a stored value.
Plan planBufferItem(Tracelet& t, Signature kinds);
Val checkRange(Tracelet& t, Val number, const ArrayItem& item);

// modules.cpp
/// Empty unless the module is a constant that has it.
std::function<Operand()> planModuleMember(Tracelet& t, PyObject* module, PyObject* name);
void translateImport(Tracelet& t);

// patterns.cpp
void translatePattern(Tracelet& t);

// builtins.cpp
/// Does the call, once the callable has been checked.
using Expansion = std::function<void(const Operands& arguments)>;
/// Empty unless it is done in place for these arguments.
Expansion expandBuiltin(Tracelet& t, Builtin builtin, Signature kinds, int count);

// text.cpp
/// `str` of a string, an int or a float. Empty for another kind.
Expansion expandToText(Tracelet& t, Kind kind);
void translateConversion(Tracelet& t);
void translateJoin(Tracelet& t);
/// `%` of a string, for a right side of this kind.
Plan planInterpolation(Tracelet& t, Kind kind);

// structs.cpp
Expansion expandUnpacking(Tracelet& t, Builtin builtin, Signature kinds, int count);

// plain_calls.cpp
Expansion expandPlainCall(Tracelet& t, Builtin builtin, Signature kinds, int count);

}  // namespace tierup::python
