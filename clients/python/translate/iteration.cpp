// `for` over the built-in iterators. Their objects are real, and their fields become loop-carried
// registers like any others.
#include "clients/python/runtime/containers.h"
#include "clients/python/translate/instructions.h"

namespace tierup::python {
namespace {

using namespace field;

/// A field of an iterator that changes.
class Cursor {
 public:
  Cursor(Tracelet& t, Val iterator, int64_t offset)
      : t_(t), address_(t.call(Helper::FieldAt, {iterator, t.integer(offset)})) {}

  [[nodiscard]] Val get() const { return t_.load(kIteratorField, address_); }
  void set(Val value) const { t_.store(kIteratorField, address_, value); }
  void know(Val value) const { t_.known(kIteratorField, address_, value); }

 private:
  Tracelet& t_;
  Val address_;
};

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

/// One step of an iterator over a range, a list, a tuple, an ASCII string or bytes. Making it
/// checks.
class Stepper {
 public:
  static bool knows(Kind kind) { return kind == Kind::RangeIterator || sequenceOf(kind); }

  Stepper(Tracelet& t, const Operand& iterator, Kind kind)
      : t_(t),
        kind_(sequenceOf(kind)),
        object_(t.exact(iterator, kind)),
        position_(t, object_,
                  kind_ ? offsetof(SequenceIterator, index) : offsetof(_PyRangeIterObject, start)),
        extent_(t, object_,
                kind_ ? offsetof(SequenceIterator, sequence) : offsetof(_PyRangeIterObject, len)) {
    if (kind_) {
      t.made(extent_.get());
    }
  }

  /// Takes the instruction's jump if there is no item, after `before` has had its effects.
  void stopIfOver(const std::function<std::vector<Operand>()>& before) const {
    const Val extent = extent_.get();
    const Val isOver =
        kind_ ? !below(position_.get(), lengthOf(t_, extent, *kind_)) : atMost(extent, 0);
    t_.leaveIf(isOver, Likelihood::Unknown, [&] {
      std::vector<Operand> released = before ? before() : std::vector<Operand>();
      if (kind_) {
        extent_.set(t_.integer(0));
        released.insert(released.begin(), t_.ofObject(extent));
      }
      if (kind_ == Kind::List || kind_ == Kind::ByteArray) {
        position_.set(t_.integer(-1));
      }
      t_.finishByJump(released);
    });
  }

  /// The item, owned.
  [[nodiscard]] Operand advance() const {
    const Val position = position_.get();
    if (!kind_) {
      position_.set(position + t_.load(kRangeStep, object_));
      extent_.set(extent_.get() - 1);
      return t_.ofInt(position);
    }
    position_.set(position + 1);
    if (kind_ == Kind::Bytes || kind_ == Kind::ByteArray) {
      return t_.ofInt(byteOf(t_, extent_.get(), *kind_, position));
    }
    const Val item = itemOf(t_, extent_.get(), *kind_, position);
    if (kind_ == Kind::Str) {
      t_.known(kBuiltinType, item, t_.addressOf(&PyUnicode_Type));
    }
    return t_.retained(t_.ofObject(item));
  }

 private:
  Tracelet& t_;
  std::optional<Kind> kind_;
  Val object_;
  Cursor position_;
  Cursor extent_;
};

/// Completes the UNPACK_SEQUENCE that follows too, so that no tuple is made.
void givePair(Tracelet& t, const Operand& first, const Operand& second) {
  t.fuse();
  t.finish({second, first}, {});
}

void stepEnumerate(Tracelet& t, Kind innerKind) {
  const Val iterator = t.exact(t.operand(-1), Kind::Enumerate);
  const Stepper inner(t, t.ofObject(t.load(kEnumerateIterator, iterator)), innerKind);
  const Cursor index(t, iterator, offsetof(Enumerate, index));
  const Val number = index.get();
  t.check(!equal(number, PY_SSIZE_T_MAX));
  inner.stopIfOver(nullptr);
  index.set(number + 1);
  givePair(t, t.ofInt(number), inner.advance());
}

void stepZip(Tracelet& t, Signature kinds) {
  const Val iterator = t.exact(t.operand(-1), Kind::Zip);
  t.check(both(equal(t.load(kZipSize, iterator), 2), equal(t.load(kZipIsStrict, iterator), 0)));
  const Val parts = t.load(kZipIterators, iterator);
  const Val left = itemOf(t, parts, Kind::Tuple, t.integer(0));
  const Val right = itemOf(t, parts, Kind::Tuple, t.integer(1));
  t.check(!equal(left, right));
  const Stepper first(t, t.ofObject(left), kinds[1]);
  const Stepper second(t, t.ofObject(right), kinds[2]);
  first.stopIfOver(nullptr);
  second.stopIfOver([&] { return std::vector{first.advance()}; });
  const Operand item = first.advance();
  givePair(t, item, second.advance());
}

void stepDict(Tracelet& t, Kind kind) {
  const Val iterator = t.exact(t.operand(-1), kind);
  const Val entry = t.call(Helper::DictNext, {iterator});
  t.check(!equal(entry, kCannot));
  t.leaveIf(equal(entry, 0), Likelihood::Unknown, [&] {
    const Cursor dict(t, iterator, offsetof(DictIterator, dict));
    const Operand finished = t.ofObject(dict.get());
    dict.set(t.integer(0));
    t.finishByJump({finished});
  });
  const auto key = [&] { return t.retained(t.ofObject(t.load(kEntryKey, entry))); };
  const auto value = [&] {
    return t.retained(t.ofObject(t.load(shifted(kEntryValue, sizeof(PyObject*)), entry)));
  };
  if (kind == Kind::ItemIterator) {
    const Operand first = key();
    givePair(t, first, value());
  } else {
    t.finish({kind == Kind::KeyIterator ? key() : value()});
  }
}

bool stepBuiltin(Tracelet& t) {
  const bool isUnpacked = t.canFuse(UNPACK_SEQUENCE, 2);
  const tierup_distribution& generators = t.profile().targets;
  const bool hasTrouble = t.saw(kSeenRaise) || generators.counts[0] != 0 || generators.other != 0;
  return dispatchOnSignatures(t, hasTrouble, [&](Signature kinds) -> Plan {
    const Kind kind = kinds[0];
    if (Stepper::knows(kind)) {
      return [=, &t] {
        const Stepper stepper(t, t.operand(-1), kind);
        stepper.stopIfOver(nullptr);
        t.finish({stepper.advance()});
      };
    }
    if (kind == Kind::KeyIterator || kind == Kind::ValueIterator ||
        (kind == Kind::ItemIterator && isUnpacked)) {
      return [=, &t] { stepDict(t, kind); };
    }
    if (!isUnpacked || !Stepper::knows(kinds[1])) {
      return nullptr;
    }
    if (kind == Kind::Enumerate) {
      return [=, &t] { stepEnumerate(t, kinds[1]); };
    }
    return Stepper::knows(kinds[2]) ? Plan([=, &t] { stepZip(t, kinds); }) : nullptr;
  });
}

}  // namespace

bool translateGetIterator(Tracelet& t) {
  return dispatchOnSignatures(t, false, [&](Signature kinds) -> Plan {
    const Kind kind = kinds[0];
    if (kind >= Kind::RangeIterator) {
      return [=, &t] { t.exact(t.operand(0), kind); };
    }
    if (!hasLength(kind) && t.saw(kSeenOutside)) {
      return nullptr;
    }
    return [=, &t] {
      const Val container =
          hasLength(kind) ? t.exact(t.operand(0), kind) : t.toObject(t.operand(0));
      const Val iterator = t.made(t.call(Helper::NewIterator, {container}));
      if (kind == Kind::List || kind == Kind::Tuple) {
        t.known(kBuiltinType, iterator,
                t.addressOf(kind == Kind::List ? &PyListIter_Type : &PyTupleIter_Type));
        Cursor(t, iterator, offsetof(SequenceIterator, index)).know(t.integer(0));
        Cursor(t, iterator, offsetof(SequenceIterator, sequence)).know(container);
      }
      t.finish({t.ofObject(iterator)});
    };
  });
}

void iterateRange(Tracelet& t, const std::vector<Operand>& arguments) {
  const auto argument = [&](size_t n) {
    constexpr int64_t kLargest = int64_t{1} << 61;
    const Val number = t.toInt(arguments[n]);
    t.check(below(number + kLargest, 2 * kLargest));
    return number;
  };
  const Val start = arguments.size() > 1 ? argument(0) : t.integer(0);
  const Val stop = argument(arguments.size() > 1 ? 1 : 0);
  const Val step = arguments.size() > 2 ? argument(2) : t.integer(1);
  t.check(!equal(step, 0));
  const Val ascends = less(t.integer(0), step);
  const Val distance = t.select(ascends, stop - start, start - stop);
  const Val stride = t.select(ascends, step, t.integer(0) - step);
  const Val length = t.select(less(t.integer(0), distance),
                              t.op(Opcode::UnsignedDiv, distance - 1, stride) + 1, t.integer(0));
  const Val iterator = t.made(t.call(Helper::NewRangeIterator, {start, step, length}));
  t.known(kBuiltinType, iterator, t.addressOf(&PyRangeIter_Type));
  t.known(kRangeStep, iterator, step);
  Cursor(t, iterator, offsetof(_PyRangeIterObject, start)).know(start);
  Cursor(t, iterator, offsetof(_PyRangeIterObject, len)).know(length);
  t.fuse();
  t.finish({t.ofObject(iterator)});
}

bool translateIterate(Tracelet& t) {
  const auto stepOthers = [](Tracelet& rest) {
    if (!stepBuiltin(rest)) {
      translateGenerically(rest);
    }
  };
  return translateResumption(t, stepOthers) || stepBuiltin(t);
}

}  // namespace tierup::python
