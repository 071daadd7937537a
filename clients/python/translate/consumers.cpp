#include "clients/python/translate/consumers.h"

#include <bit>

namespace tierup::python {
namespace {

using namespace field;

constexpr double kAbsorbedShare = 0.95;

void addToIntSum(Tracelet& t, Val sum, Val item) {
  const Val before = t.load(kSumWhole, sum);
  const Val after = before + item;
  t.check(!less(t.op(Opcode::Xor, before, after) & t.op(Opcode::Xor, item, after), 0));
  t.store(kSumWhole, sum, after);
}

void addToFloatSum(Tracelet& t, Val sum, Val item) {
  const Val before = t.load(kSumHigh, sum);
  const Val after = t.op(Opcode::FAdd, before, item);
  const Val isSmaller = t.op(Opcode::FLe, t.op(Opcode::FAbs, item), t.op(Opcode::FAbs, before));
  const Val lost = t.op(Opcode::FAdd, t.op(Opcode::FSub, t.select(isSmaller, before, item), after),
                        t.select(isSmaller, item, before));
  t.store(kSumLow, sum, t.op(Opcode::FAdd, t.load(kSumLow, sum), lost));
  t.store(kSumHigh, sum, after);
}

/// Only a new key, since the end of a value that it replaced could be seen.
void addPair(Tracelet& t, Val dict, const Operand& item) {
  const Val pair = t.exact(item, Kind::Tuple);
  t.check(equal(lengthOf(t, pair, Kind::Tuple), 2));
  const auto part = [&](int n) { return itemOf(t, pair, Kind::Tuple, t.integer(n)); };
  t.check(t.call(Helper::DictAdd, {dict, part(0), part(1)}));
}

/// For an item that the consumer drops.
void inspect(Tracelet& t, Arrival arrival, Kind kind, const Operand& item, Val sink) {
  switch (arrival) {
    case kForSet:
      return t.check(t.call(Helper::SetAdd, {sink, t.pointerOf(item)}));
    case kForDict:
      return addPair(t, sink, item);
    case kForIntSum:
      return addToIntSum(t, sink, t.toInt(item, kind));
    case kForFloatSum:
      return addToFloatSum(t, sink, t.toFloat(item, kind));
    case kForMin:
    case kForMax:
      return t.check(!compareNumbers(t, arrival == kForMin ? Py_LT : Py_GT, item, kind,
                                     t.borrowed(sink), kind));
    default:
      break;
  }
  const Val truth = planTruth(t, typeOf(kind))(item);
  if (arrival == kForFilteredList) {
    t.when(truth, Likelihood::Unknown, [&] {
      const Val argument = t.load(kBatchItem, t.load(kFrameBatch, t.frame()));
      appendTo(t, sink, t.borrowed(argument));
    });
  } else {
    t.check(arrival == kForAll ? truth : !truth);
  }
}

bool keepsItems(Arrival arrival) { return arrival == kForList || arrival == kForKeys; }

Step planStep(Tracelet& t, Arrival arrival, Kind kind) {
  if (keepsItems(arrival)) {
    return [&t](const Operand& item, Val list) {
      appendTo(t, list, item);
      return Operands();
    };
  }
  // Dropping it must run no finalizer.
  const bool isPlain =
      kind == Kind::Tuple
          ? arrival == kForSet || arrival == kForDict
          : arrival != kForDict && (isNumber(kind) || kind == Kind::None || kind == Kind::Str);
  const bool needsNumber = arrival >= kForIntSum && arrival <= kForMax;
  if (!isPlain || (needsNumber && !isNumber(kind)) ||
      (arrival == kForIntSum && kind == Kind::Float)) {
    return nullptr;
  }
  return [=, &t](const Operand& item, Val sink) {
    inspect(t, arrival, kind, item, sink);
    return Operands{item};
  };
}

void startAgain(Tracelet& t, const Step& step, Arrival arrival) {
  const Function& function = t.function;
  t.check(equal(t.load(kFrameObject, t.frame()), 0));
  checkFunction(t, t.pointerOf(t.get(kFunctionSlot)), function);
  const Val batch = t.load(kFrameBatch, t.frame());
  const Val iterator = t.nonNull(t.load(kBatchIterator, batch));
  const Val sequence = t.nonNull(t.load(kIteratedSequence, iterator));
  const Val position = t.call(Helper::FieldAt, {iterator, t.integer(kSequencePosition)});
  const Val index = t.load(kIteratorNumber, position);
  t.check(both(less(t.integer(0), index), less(index, t.load(kListSize, sequence))));
  const Val isList = equal(t.load(kBuiltinType, iterator), t.addressOf(&PyListIter_Type));
  const Val slot = t.select(isList, t.load(kListItems, sequence),
                            sequence + int64_t{offsetof(PyTupleObject, ob_item)}) +
                   (index << kPointerShift);
  // The sequence keeps the last argument alive, so nothing can tell when its references go.
  const Operand last = t.local(0);
  t.check(equal(t.load(shifted(kListItem, -int64_t{sizeof(PyObject*)}), slot), t.pointerOf(last)));
  // If the sequence is the sink too, the step only appends to it.
  const Val item = t.load(kListItem, slot);

  Operands released = step(t.operand(0), t.load(kBatchSink, batch));
  t.store(kIteratorNumber, position, index + 1);
  released.push_back(last);
  if (arrival == kForKeys) {
    t.store(kBatchItem, batch, item);
  } else {
    released.push_back(t.owned(t.load(kBatchItem, batch)));
    t.store(kBatchItem, batch, t.steal(t.retained(item)));
  }
  t.set(kFirstLocalSlot, t.retained(item));
  const Place start = function.startOf(function.bytecode.firstPc());
  t.at(start);
  t.release(released);
  t.goTo(start, t.share());
}

}  // namespace

void absorbOr(Tracelet& t, const std::function<void(const Step&, Arrival)>& absorb,
              const Plan& otherwise) {
  constexpr size_t kMostSteps = 4;
  const tierup_distribution& seen = t.profile().types;
  std::vector<Tracelet::Alternative> steps;
  for (uint32_t rest = t.profile().results; rest != 0; rest &= rest - 1) {
    const auto arrival = static_cast<Arrival>(std::countr_zero(rest));
    const int kinds = keepsItems(arrival) ? 1 : TIERUP_DISTRIBUTION_SIZE;
    for (int n = 0; n < kinds && seen.counts[n] != 0 && steps.size() < kMostSteps; ++n) {
      if (const Step step = planStep(t, arrival, Signature{seen.keys[n]}[0])) {
        const auto emit = [=, &t] {
          t.choose(equal(t.load(kFrameArrival, t.frame()), arrival));
          absorb(step, arrival);
        };
        steps.push_back({emit, 0});
      }
    }
  }
  for (Tracelet::Alternative& each : steps) {
    each.share = kAbsorbedShare / static_cast<double>(steps.size());
  }
  t.dispatch(steps, otherwise);
}

void startAgainOr(Tracelet& t, const Plan& otherwise) {
  absorbOr(t, std::bind_front(startAgain, std::ref(t)), otherwise);
}

}  // namespace tierup::python
