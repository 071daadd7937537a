// Library functions that make or search text. Their usual cases are helpers that need no frame, on
// a side path; any other falls through to the real call.
#include "clients/lua/runtime/searches.h"
#include "clients/lua/translate/instructions.h"

namespace tierup::lua {
namespace {

using namespace field;

class TextCall {
 public:
  TextCall(Tracelet& t, int count) : t_(t), count_(count), real_(t.newLabel()) {}

  void translate(Builtin builtin) {
    guardNoCollectionDue(t_);
    if (builtin == Builtin::ToString) {
      giveString(call(t_, Helper::PlainText, {t_.context(), argument(0)}));
    } else if (builtin == Builtin::Concat && count_ <= 2) {
      const Val table = payload(0, kTable);
      giveString(call(t_, Helper::JoinArray,
                      {t_.context(), table, count_ > 1 ? payload(1, kString) : t_.integer(0)}));
    } else if (builtin == Builtin::Format && count_ <= tierup_jit::kMostOperands) {
      format();
    } else if (builtin == Builtin::Gsub && count_ == 3) {
      substitute();
    } else if ((builtin == Builtin::Find || builtin == Builtin::Match) && count_ >= 2) {
      search(builtin == Builtin::Find);
    }
    t_.place(real_);
  }

 private:
  Val argument(int n) { return t_.get(t_.a() + 1 + n).value; }
  void require(int n, Types type) {
    t_.jumpIf(!t_.isType(argument(n), type), real_, Likelihood::Rare);
  }
  Val payload(int n, Types type) {
    require(n, type);
    return t_.unbox(argument(n));
  }

  void giveIf(Val isDone, const std::function<std::vector<Operand>()>& results,
              Likelihood likelihood = Likelihood::Usual) {
    t_.leaveIf(isDone, likelihood, [&] { finishCallWith(t_, t_.pc(), results()); });
  }
  void giveString(Val string) {
    giveIf(!equal(string, 0), [&] { return std::vector{anyString(t_, string)}; });
  }

  void format() {
    require(0, kString);
    const Val jit = loadJit(t_);
    for (int n = 0; n < count_; ++n) {
      t_.store(shifted(kJitOperands, n * kSlotSize), jit, argument(n));
    }
    giveString(call(t_, Helper::FormatPlainly, {t_.context(), t_.integer(count_)}));
  }

  void substitute() {
    const Val subject = payload(0, kString);
    const Val pattern = payload(1, kString);
    require(2, kString | kTable | kLuaFunction | setOf(Leaf::LightFunction, Leaf::CFunction));
    giveIf(
        call(t_, Helper::LacksMatch, {t_.context(), subject, pattern}),
        [&] {
          return std::vector<Operand>{{t_.refine(argument(0), kString), kString},
                                      t_.constant(makeValue(0, LUA_VNUMINT))};
        },
        Likelihood::Unknown);
  }

  void search(bool isFind) {
    const int wanted = t_.opcode() == OP_CALL ? t_.c() - 1 : -1;
    if (wanted > tierup_jit::kMostOperands) {
      return;
    }
    const Val subject = payload(0, kString);
    const Val pattern = payload(1, kString);
    Val start = t_.integer(1);
    if (count_ > 2) {
      require(2, kInt | kNil);
      start = t_.select(t_.isType(argument(2), kInt), t_.unbox(argument(2)), start);
    }
    Val kind = t_.integer(Emitter::raw(isFind ? Search::Find : Search::Match));
    if (isFind && count_ > 3) {
      kind = t_.select(isFalsy({argument(3)}), kind, t_.integer(Emitter::raw(Search::FindPlainly)));
    }
    const Val given =
        call(t_, Helper::Search, {t_.context(), subject, pattern, start, kind, t_.integer(wanted)});
    if (wanted >= 0) {
      return giveIf(!equal(given, 0), [&] { return resultsOfSearch(wanted, isFind); });
    }
    const ResultCounts counts = ResultCounts::of(t_.profile());
    for (int count = 1; hasRoomForOpenResults(t_.function.proto, t_.a(), count); ++count) {
      if (count == 1 || counts.has(count)) {
        giveIf(equal(given, count), [&] { return resultsOfSearch(count, isFind); });
      }
    }
    // The real function would search again, and nothing would be learnt.
    t_.guard(equal(given, 0));
  }

  std::vector<Operand> resultsOfSearch(int count, bool isFind) {
    const Val jit = loadJit(t_);
    std::vector<Operand> results;
    for (int n = 0; n < count; ++n) {
      const Types type = kNil | kInt | (isFind && n < 2 ? 0 : kString);
      results.push_back(
          {t_.refine(t_.load(shifted(kJitOperands, n * kSlotSize), jit), type), type});
    }
    return results;
  }

  Tracelet& t_;
  int count_;
  Label real_;
};

}  // namespace

void offerTextFunction(Tracelet& t, Builtin builtin, int arguments) {
  if (arguments > 0 && t.saw(kSeenPlainText)) {
    guardBuiltin(t, t.a(), builtin);
    TextCall(t, arguments).translate(builtin);
  }
}

}  // namespace tierup::lua
