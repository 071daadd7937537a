// The first probe of a dictionary or a set, in line.
#include "clients/python/runtime/keys.h"
#include "clients/python/translate/routines.h"

namespace tierup::python {
namespace {

using namespace field;
using enum Likelihood;

/// The routine's key, which is a string's address or an int.
class Key {
 public:
  Key(Emitter& e, bool isInt) : e_(e), isInt_(isInt), key_(e.param(1)), elsewhere_(e.newLabel()) {
    if (isInt) {
      // Such an int is its own hash.
      require(below(key_, PyLong_BASE));
      hash_ = key_;
    } else {
      require(equal(e.load(kBuiltinType, key_), external(e, Helper::StringType)));
      hash_ = e.load(kStringHash, key_);
      require(!equal(hash_, kNoHash));
    }
  }

  [[nodiscard]] Val hash() const { return hash_; }
  void require(Val condition, Likelihood failure = Rare) const {
    e_.jumpIf(!condition, elsewhere_, failure);
  }
  void requireSameAs(Val object) const {
    if (!isInt_) {
      return require(equal(object, key_), Unknown);
    }
    require(equal(e_.load(kBuiltinType, object), external(e_, Helper::IntType)));
    const Val tag = e_.load(kIntTag, object);
    require(
        both(below(tag, 2 << _PyLong_NON_SIZE_BITS),
             equal((e_.integer(1) - (tag & _PyLong_SIGN_MASK)) * e_.load(kIntDigit, object), key_)),
        Unknown);
  }
  void finishBy(Helper helper) const {
    e_.place(elsewhere_);
    e_.returnValue(e_.call(helper, {e_.param(0), key_}));
  }

 private:
  Emitter& e_;
  bool isInt_;
  Val key_;
  Val hash_;
  Label elsewhere_;
};

void probeDict(Emitter& e, bool isInt) {
  const Key key(e, isInt);
  const Val keys = e.load(kDictKeys, e.param(0));
  key.require(equal(e.load(kKeysKind, keys), isInt ? DICT_KEYS_GENERAL : DICT_KEYS_UNICODE));
  // As `indexAt` of tables.cpp.
  const Val logSize = e.load(kKeysLogSize, keys);
  const Val logBytes = e.load(kKeysLogIndexBytes, keys);
  const Val logWidth = logBytes - logSize;
  const Val slot = key.hash() & ((e.integer(1) << logSize) - 1);
  const Val spare = e.integer(64) - (e.integer(8) << logWidth);
  const Val index =
      e.op(Opcode::Sar, e.load(kKeysIndices, keys + (slot << logWidth)) << spare, spare);
  e.when(less(index, 0), Unknown, [&] {
    key.require(equal(index, DKIX_EMPTY));
    e.returnValue(e.integer(0));
  });
  const int64_t bytes = isInt ? sizeof(PyDictKeyEntry) : sizeof(PyDictUnicodeEntry);
  const Val end =
      keys + (e.integer(1) << logBytes) + (index * bytes) + (kKeysIndices.offset + bytes);
  key.requireSameAs(e.load(shifted(kEntryKey, -2 * int64_t{sizeof(PyObject*)}), end));
  e.returnValue(e.load(shifted(kEntryValue, -int64_t{sizeof(PyObject*)}), end));
  key.finishBy(isInt ? Helper::DictGetInt : Helper::DictGet);
}

void probeSet(Emitter& e, bool isInt) {
  const Key key(e, isInt);
  const Val set = e.param(0);
  const Val entry =
      e.load(kSetTable, set) + ((key.hash() & e.load(kSetMask, set)) * sizeof(setentry));
  const Val item = e.load(kEntryKey, entry);
  e.when(equal(item, 0), Unknown, [&] { e.returnValue(e.integer(0)); });
  key.requireSameAs(item);
  e.returnValue(e.integer(1));
  key.finishBy(isInt ? Helper::SetContainsInt : Helper::SetContains);
}
static_assert(offsetof(setentry, key) == 0);

}  // namespace

void emitProbeDictForString(Emitter& e) { probeDict(e, false); }
void emitProbeDictForInt(Emitter& e) { probeDict(e, true); }
void emitProbeSetForString(Emitter& e) { probeSet(e, false); }
void emitProbeSetForInt(Emitter& e) { probeSet(e, true); }

}  // namespace tierup::python
