#include "clients/python/translate/named_dicts.h"

#include <algorithm>

#include "clients/python/runtime/tables.h"

namespace tierup::python {
namespace {

using namespace field;

constexpr int64_t kFirstEntry = offsetof(PyDictKeysObject, dk_indices) + (1U << kLogSmallestKeys);
constexpr int64_t kEntryBytes = sizeof(PyDictUnicodeEntry);
constexpr Field kFirstKey = shifted(kEntryKey, kFirstEntry);
constexpr Field kFirstValue = shifted(kEntryValue, kFirstEntry + sizeof(PyObject*));

Val checkLasting(Tracelet& t, Val string) {
  t.check(hasBits(t.load(kStringState, string), kInternedForGoodBit));
  return string;
}

void checkIsNew(Tracelet& t, Val key, const std::vector<Val>& others) {
  for (const Val other : others) {
    t.check(!equal(key, other));
  }
}

/// Whether each key of the display is a string of the code, and none comes twice.
bool hasConstantKeys(const Operands& pairs) {
  for (size_t n = 0; n < pairs.size(); n += 2) {
    PyObject* key = pairs[n].constant;
    if (key == nullptr || !PyUnicode_CheckExact(key) || hashOf(key) == kNoHash) {
      return false;
    }
    for (size_t earlier = 0; earlier < n; earlier += 2) {
      if (stringsAreEqual(pairs[earlier].constant, key)) {
        return false;
      }
    }
  }
  return true;
}

void buildDict(Tracelet& t, const Operands& pairs, bool isConstant) {
  std::vector<Val> keys;
  Operands names;
  Operands values;
  for (size_t n = 0; n < pairs.size(); n += 2) {
    const Val key = isConstant ? constantName(t, pairs[n].constant)
                               : checkLasting(t, t.exact(pairs[n], Kind::Str));
    if (!isConstant) {
      checkIsNew(t, key, keys);
    }
    keys.push_back(key);
    names.push_back(pairs[n]);
    values.push_back(pairs[n + 1]);
  }
  t.finish({NamedDict::allocate(t, keys).fill(values)}, names);
}

/// No one else has the dictionary that is being built, so a new one takes its place.
void merge(Tracelet& t, int ownSize, int size) {
  const Operand own = t.operand(-t.i().arg);
  const NamedDict more = NamedDict::check(t, t.operand(0), size);
  const NamedDict first = NamedDict::check(t, own, ownSize);
  std::vector<Val> keys;
  Operands values;
  for (int n = 0; n < ownSize + size; ++n) {
    keys.push_back(n < ownSize ? first.lastingKey(n) : more.lastingKey(n - ownSize));
    values.push_back(n < ownSize ? first.value(n) : more.value(n - ownSize));
    checkIsNew(t, keys.back(), {keys.begin(), keys.begin() + (n < ownSize ? 0 : ownSize)});
  }
  t.set(t.operandSlot(-t.i().arg), NamedDict::allocate(t, keys).fill(values));
  t.finish({}, {own, t.operand(0)});
}

}  // namespace

NamedDict NamedDict::check(Tracelet& t, const Operand& operand, int size) {
  NamedDict named(t, t.exact(operand, Kind::Dict));
  t.choose(equal(t.load(kDictSize, named.dict_), size));
  t.check(equal(t.load(kDictWatchers, named.dict_), 0));
  if (size != 0) {
    named.table_ = t.call(Helper::KeysOf, {named.dict_});
    t.check(both(both(equal(t.load(kKeysKind, named.table_), DICT_KEYS_UNICODE),
                      equal(t.load(kKeysLogIndexBytes, named.table_), kLogSmallestKeys)),
                 equal(t.load(kKeysEntries, named.table_), size)));
  }
  return named;
}

NamedDict NamedDict::allocate(Tracelet& t, const std::vector<Val>& keys) {
  const auto key = [&](size_t n) { return n < keys.size() ? keys[n] : t.integer(0); };
  NamedDict named(t, keys.empty() ? t.allocate(Helper::NewDict, &PyDict_Type)
                                  : t.allocate(Helper::NewNamedDict, &PyDict_Type,
                                               {key(0), key(1), key(2), key(3), key(4)}));
  t.known(kDictSize, named.dict_, t.integer(std::ssize(keys)));
  t.known(kDictWatchers, named.dict_, t.integer(0));
  if (!keys.empty()) {
    named.table_ = t.call(Helper::KeysOf, {named.dict_});
    t.known(kKeysKind, named.table_, t.integer(DICT_KEYS_UNICODE));
    t.known(kKeysLogIndexBytes, named.table_, t.integer(kLogSmallestKeys));
    t.known(kKeysEntries, named.table_, t.integer(std::ssize(keys)));
  }
  for (int64_t n = 0; n < std::ssize(keys); ++n) {
    t.known(shifted(kFirstKey, n * kEntryBytes), named.table_, keys[n]);
  }
  return named;
}

Operand NamedDict::fill(const Operands& values) const {
  t_->storeAll(kFirstValue, kEntryBytes, table_, values);
  t_->stealAll(values);
  return t_->owned(dict_);
}

Val NamedDict::key(int n) const { return t_->load(shifted(kFirstKey, n * kEntryBytes), table_); }

Val NamedDict::lastingKey(int n) const { return checkLasting(*t_, key(n)); }

Operand NamedDict::value(int n) const {
  return t_->borrowed(t_->load(shifted(kFirstValue, n * kEntryBytes), table_));
}

Val constantName(Tracelet& t, PyObject* name) {
  const Val string = t.constantPointer(name);
  if (isLastingName(name)) {
    t.known(kStringState, string, t.integer(*as<uint8_t>(&as<PyASCIIObject>(name)->state)));
  }
  return string;
}

void translateDictDisplay(Tracelet& t) {
  if (t.i().arg > Spread::kMostNames) {
    return translateGenerically(t);
  }
  const Operands pairs = t.operands();
  const bool isConstant = hasConstantKeys(pairs);
  translateBy(t, isConstant || !t.saw(kSeenComputed)
                     ? Plan([&] { buildDict(t, pairs, isConstant); })
                     : nullptr);
}

void translateMerge(Tracelet& t) {
  // The generic translation needs no copy of a lone dictionary, if the call is generic too.
  const tierup_profile& call = t.function.profile(t.pc() + 1);
  const bool isCallGeneric = t.function.bytecode[t.pc() + 1].opcode == CALL_FUNCTION_EX &&
                             (call.targets.other != 0 || call.types.other != 0);
  const auto plan = [&](Signature sizes) -> Plan {
    const int ownSize = Spread{sizes.key}.positional();
    const int size = Spread{sizes.key}.names();
    if (size == 0) {
      return [&t] {
        NamedDict::check(t, t.operand(0), 0);
        t.finish({});
      };
    }
    return ownSize + size <= Spread::kMostNames && (ownSize != 0 || !isCallGeneric)
               ? Plan([=, &t] { merge(t, ownSize, size); })
               : nullptr;
  };
  Cases(t).addSignatures(plan).emit();
}

}  // namespace tierup::python
