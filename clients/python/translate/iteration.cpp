// `for` over the built-in iterators. Their fields become loop-carried registers like any others.
#include <bit>

#include "clients/python/runtime/keys.h"
#include "clients/python/translate/instructions.h"

namespace tierup::python {
namespace {

using namespace field;

/// A number of an iterator that changes.
class Cursor {
 public:
  Cursor(Tracelet& t, Val iterator, int64_t offset)
      : t_(t), address_(t.call(Helper::FieldAt, {iterator, t.integer(offset)})) {}

  [[nodiscard]] Val get() const { return t_.load(kIteratorNumber, address_); }
  void set(Val value) const { t_.store(kIteratorNumber, address_, value); }

 private:
  Tracelet& t_;
  Val address_;
};

constexpr int64_t kRangePosition = offsetof(_PyRangeIterObject, start);
constexpr int64_t kRangeItemsLeft = offsetof(_PyRangeIterObject, len);

std::optional<Kind> sequenceOf(Kind iterator) {
  switch (iterator) {
    case Kind::ListIterator:
      return Kind::List;
    case Kind::TupleIterator:
      return Kind::Tuple;
    case Kind::AsciiIterator:
      return Kind::Str;
    case Kind::BytesIterator:
      return Kind::Bytes;
    case Kind::ByteArrayIterator:
      return Kind::ByteArray;
    default:
      return std::nullopt;
  }
}

/// Checks that an int is so small that sums of a few do not overflow.
Val toModestInt(Tracelet& t, const Operand& operand) {
  constexpr int64_t kLargest = int64_t{1} << 61;
  const Val number = t.toInt(operand);
  t.check(below(number + kLargest, 2 * kLargest));
  return number;
}

/// A string must be ASCII.
Operand ownedItemOf(Tracelet& t, Val sequence, Kind kind, Val position) {
  if (kind == Kind::Bytes || kind == Kind::ByteArray) {
    return t.newInt(byteOf(t, sequence, kind, position));
  }
  const Val item = itemOf(t, sequence, kind, position);
  return kind == Kind::Str ? t.immortal(item) : t.retained(item);
}

/// An index is in its slot above the tag's bits.
constexpr int kIndexShift = std::bit_width(unsigned{Py_TAG_BITS});

Operand indexFrom(Tracelet& t, Val shiftedIndex) {
  return {{Fact::kImmortal}, t.box(Leaf::Position, shiftedIndex)};
}

/// For a sequence that is its own iterator. It stays on the stack after its end.
void stepByIndex(Tracelet& t, Kind kind) {
  const Val sequence = t.exact(t.iterator(), kind);
  const Val shiftedIndex = t.unbox(t.checkType(t.operand(-1).value, setOf(Leaf::Position)));
  const Val index = shiftedIndex >> kIndexShift;
  if (kind == Kind::Str) {
    t.check(isAscii(t, sequence));
  }
  t.leaveIf(!below(index, lengthOf(t, sequence, kind)), Likelihood::Unknown,
            [&] { t.finishByJump({}, jumpShareOf(t)); });
  t.set(t.operandSlot(-1), indexFrom(t, shiftedIndex + (1 << kIndexShift)));
  t.finish({ownedItemOf(t, sequence, kind, index)});
}

/// One step of an iterator over a range, a list, a tuple, an ASCII string or bytes. Making it
/// checks.
class Stepper {
 public:
  static bool knows(Kind kind) { return kind == Kind::RangeIterator || sequenceOf(kind); }

  Stepper(Tracelet& t, const Operand& iterator, Kind kind)
      : t_(t),
        kind_(sequenceOf(kind)),
        object_(t.exact(iterator, kind)),
        position_(t, object_, kind_ ? kSequencePosition : kRangePosition),
        extent_(kind_ ? t.nonNull(t.load(kIteratedSequence, object_))
                      : Cursor(t, object_, kRangeItemsLeft).get()) {}

  /// Takes the instruction's jump if there is no item, after `before` has had its effects.
  void stopIfOver(const std::function<Operands()>& before = nullptr) const {
    const Val isOver =
        kind_ ? !below(position_.get(), lengthOf(t_, extent_, *kind_)) : atMost(extent_, 0);
    t_.leaveIf(isOver, Likelihood::Unknown, [&] {
      Operands released = before ? before() : Operands();
      if (kind_) {
        t_.store(kIteratedSequence, object_, t_.integer(0));
        released.push_back(t_.owned(extent_));
      }
      if (kind_ == Kind::List || kind_ == Kind::ByteArray) {
        position_.set(t_.integer(-1));
      }
      t_.finishByJump(released, jumpShareOf(t_));
    });
  }

  /// The item, owned.
  [[nodiscard]] Operand advance() const {
    const Val position = position_.get();
    if (!kind_) {
      position_.set(position + t_.load(kIteratorStep, object_));
      Cursor(t_, object_, kRangeItemsLeft).set(extent_ - 1);
      return t_.newInt(position);
    }
    position_.set(position + 1);
    return ownedItemOf(t_, extent_, *kind_, position);
  }

  /// Whether its items may be objects whose lives a program can watch.
  [[nodiscard]] bool givesObjects() const { return kind_ == Kind::List || kind_ == Kind::Tuple; }

 private:
  Tracelet& t_;
  std::optional<Kind> kind_;
  Val object_;
  Cursor position_;
  /// The sequence, or how many numbers are left.
  Val extent_;
};

/// The tuple that an iterator fills again for each item. The loop unpacks it at once, so it is only
/// kept up to date where that decides how long an item lives.
class ReusedPair {
 public:
  ReusedPair(Tracelet& t, Val tuple) : t_(t), tuple_(tuple) {
    t.check(equal(t.load(kCount, tuple), 1));
  }

  /// Takes the item over, and gives the one that was there.
  Operand exchange(int position, const Operand& item) {
    const Field field = shifted(kReusedItem, position << kPointerShift);
    const Operand old = t_.owned(t_.load(field, tuple_));
    t_.store(field, tuple_, t_.pointerOf(item));
    return old;
  }
  void keep(int position, const Operand& item) {
    replaced_.push_back(exchange(position, t_.copyOf(item)));
  }

  /// Completes the UNPACK_SEQUENCE that follows, too.
  void give(const Operand& first, const Operand& second) {
    if (!replaced_.empty()) {
      t_.when(equal(t_.load(kNextTracked, tuple_), 0), Likelihood::Rare,
              [&] { t_.call(Helper::TrackAgain, {tuple_}); });
    }
    t_.set(t_.operandSlot(0), second);
    t_.set(t_.operandSlot(1), first);
    const Place after = t_.function.startOf(t_.pc() + 2);
    // The finalizers' place is the UNPACK_SEQUENCE's, which so learns of them.
    t_.begin(t_.function.place(t_.pc() + 1, Stage::Done, t_.i().depth + 2), after);
    t_.release(replaced_);
  }

 private:
  Tracelet& t_;
  Val tuple_;
  Operands replaced_;
};

void stepEnumerate(Tracelet& t, Kind innerKind) {
  const Val iterator = t.exact(t.iterator(), Kind::Enumerate);
  const Stepper inner(t, t.borrowed(t.load(kEnumerateIterator, iterator)), innerKind);
  const Cursor index(t, iterator, offsetof(Enumerate, index));
  const Val number = index.get();
  t.check(!equal(number, PY_SSIZE_T_MAX));
  ReusedPair pair(t, t.load(kEnumeratePair, iterator));
  inner.stopIfOver();
  index.set(number + 1);
  const Operand item = inner.advance();
  if (inner.givesObjects()) {
    pair.keep(1, item);
  }
  pair.give(t.newInt(number), item);
}

void stepZip(Tracelet& t, Signature kinds) {
  const Val iterator = t.exact(t.iterator(), Kind::Zip);
  t.check(both(equal(t.load(kZipSize, iterator), 2), equal(t.load(kZipIsStrict, iterator), 0)));
  const Val parts = t.load(kZipIterators, iterator);
  const Val left = itemOf(t, parts, Kind::Tuple, t.integer(0));
  const Val right = itemOf(t, parts, Kind::Tuple, t.integer(1));
  t.check(!equal(left, right));
  const Stepper first(t, t.borrowed(left), kinds[1]);
  const Stepper second(t, t.borrowed(right), kinds[2]);
  ReusedPair pair(t, t.load(kZipPair, iterator));
  first.stopIfOver();
  second.stopIfOver([&] {
    const Operand item = first.advance();
    return Operands{first.givesObjects() ? pair.exchange(0, item) : item};
  });
  const std::array items{first.advance(), second.advance()};
  for (const int n : {0, 1}) {
    if ((n == 0 ? first : second).givesObjects()) {
      pair.keep(n, items[n]);
    }
  }
  pair.give(items[0], items[1]);
}

/// What the helper finds next in a dictionary or a set, which the iterator lets go of at its end.
Val nextInTable(Tracelet& t, Val iterator, Helper helper, Field table) {
  const Val found = t.call(helper, {iterator});
  t.check(!equal(found, kCannot));
  t.leaveIf(equal(found, 0), Likelihood::Unknown, [&] {
    const Operand held = t.owned(t.load(table, iterator));
    t.store(table, iterator, t.integer(0));
    t.finishByJump({held}, jumpShareOf(t));
  });
  return found;
}

void stepDict(Tracelet& t, Kind kind) {
  const Val iterator = t.exact(t.iterator(), kind);
  std::optional<ReusedPair> pair;
  if (kind == Kind::ItemIterator) {
    pair.emplace(t, t.load(kDictIteratorPair, iterator));
  }
  const Val entry = nextInTable(t, iterator, Helper::DictNext, kIteratedDict);
  const auto key = [&] { return t.retained(t.load(kEntryKey, entry)); };
  const auto value = [&] {
    return t.retained(t.load(shifted(kEntryValue, sizeof(PyObject*)), entry));
  };
  if (!pair) {
    return t.finish({kind == Kind::KeyIterator ? key() : value()});
  }
  const std::array items{key(), value()};
  pair->keep(0, items[0]);
  pair->keep(1, items[1]);
  pair->give(items[0], items[1]);
}

/// It keeps its list at the end, unless that has shrunk under it.
void stepBackwards(Tracelet& t) {
  const Val iterator = t.exact(t.iterator(), Kind::ReversedListIterator);
  const Cursor position(t, iterator, kSequencePosition);
  const Val index = position.get();
  t.leaveIf(less(index, 0), Likelihood::Unknown, [&] { t.finishByJump({}, jumpShareOf(t)); });
  const Val list = t.nonNull(t.load(kIteratedSequence, iterator));
  t.check(less(index, lengthOf(t, list, Kind::List)));
  position.set(index - 1);
  t.finish({t.retained(itemOf(t, list, Kind::List, index))});
}

void iterateRange(Tracelet& t) {
  const Val range = t.exact(t.operand(0), Kind::Range);
  const auto part = [&](Field field) { return toModestInt(t, t.borrowed(t.load(field, range))); };
  const Val start = part(kRangeStart);
  part(kRangeStop);
  const Val step = part(kRangeStep);
  const Val length = t.toInt(t.borrowed(t.load(kRangeLength, range)));
  const Val iterator = t.allocate(Helper::NewRangeIterator, &PyRangeIter_Type);
  t.store(kIteratorStep, iterator, step);
  Cursor(t, iterator, kRangePosition).set(start);
  Cursor(t, iterator, kRangeItemsLeft).set(length);
  t.finishWithIterator(t.owned(iterator), {t.operand(0)});
}

void iterateSequence(Tracelet& t, Kind kind, PyTypeObject* type) {
  t.instanceOf(t.operand(0), type);
  const Val iterator = kind == Kind::List ? t.allocate(Helper::NewListIterator, &PyListIter_Type)
                                          : t.allocate(Helper::NewTupleIterator, &PyTupleIter_Type);
  Cursor(t, iterator, kSequencePosition).set(t.integer(0));
  t.fill(kIteratedSequence, iterator, t.operand(0));
  t.finishWithIterator(t.owned(iterator), {});
}

void iterateTable(Tracelet& t, Kind kind) {
  const Val object = t.exact(t.operand(0), kind);
  Kind made = kind == Kind::Dict ? Kind::KeyIterator : Kind::SetIterator;
  if (isView(kind)) {
    made = static_cast<Kind>(Emitter::raw(Kind::KeyIterator) + Emitter::raw(kind) -
                             Emitter::raw(Kind::Keys));
  }
  const Val type = t.addressOf(typeOf(made));
  const Val iterator = t.nonNull(t.call(
      Helper::NewTableIterator, {isView(kind) ? t.load(kViewedDict, object) : object, type}));
  t.known(kBuiltinType, iterator, type);
  t.finishWithIterator(t.owned(iterator), {t.operand(0)});
}

}  // namespace

Operand buildRange(Tracelet& t, const Operands& arguments) {
  const bool hasStart = arguments.size() > 1;
  const bool hasStep = arguments.size() > 2;
  const Val start = hasStart ? toModestInt(t, arguments[0]) : t.integer(0);
  const Val stop = toModestInt(t, arguments[hasStart ? 1 : 0]);
  const Val step = hasStep ? toModestInt(t, arguments[2]) : t.integer(1);
  t.check(!equal(step, 0));
  const Val ascends = less(t.integer(0), step);
  const Val distance = t.select(ascends, stop - start, start - stop);
  const Val stride = t.select(ascends, step, t.integer(0) - step);
  const Val length = t.select(less(t.integer(0), distance),
                              t.op(Opcode::UnsignedDiv, distance - 1, stride) + 1, t.integer(0));
  const Val range = t.allocate(Helper::NewRange, &PyRange_Type);
  const Operands parts{hasStart ? arguments[0] : t.newInt(start), arguments[hasStart ? 1 : 0],
                       hasStep ? arguments[2] : t.newInt(step), t.newInt(length)};
  t.storeAll(kRangeStart, sizeof(PyObject*), range, parts);
  t.stealAll(parts);
  return t.owned(range);
}

void translateGetIterator(Tracelet& t) {
  const auto plan = [&](Signature kinds) -> Plan {
    const Kind kind = kinds[0];
    if (isWalkedByIndex(kind)) {
      return [=, &t] {
        t.exact(t.operand(0), kind);
        t.finish({t.operand(0), indexFrom(t, t.integer(0))}, {});
      };
    }
    if (isIterator(kind)) {
      return [=, &t] {
        t.exact(t.operand(0), kind);
        t.finishWithIterator(kHasIndexSlot ? t.operand(0) : t.owned(t.steal(t.operand(0))), {});
      };
    }
    if (kind == Kind::List || kind == Kind::Tuple) {
      return [=, &t] { iterateSequence(t, kind, typeOf(kind)); };
    }
    if (isView(kind) || (kind >= Kind::Dict && kind <= Kind::FrozenSet)) {
      return [=, &t] { iterateTable(t, kind); };
    }
    return kind == Kind::Range ? Plan([&t] { iterateRange(t); }) : nullptr;
  };
  const auto planForClass = [&](PyTypeObject* type) -> Plan {
    const Kind kind = inheritedKindOf(type, &_Py_ID(__iter__));
    if (isWalkedByIndex(type)) {
      return nullptr;
    }
    return kind == Kind::List || kind == Kind::Tuple
               ? Plan([=, &t] { iterateSequence(t, kind, type); })
               : planGetIterator(t, type);
  };
  Cases(t).addSignatures(plan).addClasses(planForClass).emit();
}

void translateIterate(Tracelet& t) {
  const Bytecode& bytecode = t.function.bytecode;
  const bool isUnpacked =
      bytecode.isFollowedBy(t.pc(), UNPACK_SEQUENCE) && bytecode[t.pc() + 1].arg == 2;
  const auto plan = [&](Signature kinds) -> Plan {
    const Kind kind = kinds[0];
    if (isWalkedByIndex(kind)) {
      return [=, &t] { stepByIndex(t, kind); };
    }
    if (Stepper::knows(kind)) {
      return [=, &t] {
        const Stepper stepper(t, t.iterator(), kind);
        stepper.stopIfOver();
        t.finish({stepper.advance()});
      };
    }
    if (kind == Kind::KeyIterator || kind == Kind::ValueIterator ||
        (kind == Kind::ItemIterator && isUnpacked)) {
      return [=, &t] { stepDict(t, kind); };
    }
    if (kind == Kind::ReversedListIterator) {
      return [&t] { stepBackwards(t); };
    }
    if (kind == Kind::SetIterator) {
      return [=, &t] {
        const Val iterator = t.exact(t.iterator(), kind);
        t.finish({t.retained(nextInTable(t, iterator, Helper::SetNext, kIteratedSet))});
      };
    }
    if (!isUnpacked || !Stepper::knows(kinds[1])) {
      return nullptr;
    }
    if (kind == Kind::Enumerate) {
      return [=, &t] { stepEnumerate(t, kinds[1]); };
    }
    return Stepper::knows(kinds[2]) ? Plan([=, &t] { stepZip(t, kinds); }) : nullptr;
  };
  const auto planForTarget = [&](Target target) {
    return target.sort == Target::kFunction ? planResumption(t, *Function::numbered(target.id))
                                            : planNext(t, program().classes().find(target.id));
  };
  Cases(t).addSignatures(plan).addTargets(planForTarget).emit();
}

}  // namespace tierup::python
