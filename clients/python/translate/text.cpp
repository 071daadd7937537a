// f-strings, `%` and `str`. An int whose text is only joined never gets a string of its own.
#include "clients/python/translate/instructions.h"

namespace tierup::python {
namespace {

using namespace field;

Val valueOf(Tracelet& t, const Operand& operand, Style::Source source) {
  if (source == Style::kInt || source == Style::kFloat) {
    return source == Style::kInt ? t.toInt(operand) : t.toFloat(operand);
  }
  return t.pointerOf(operand);
}

void giveJoined(Tracelet& t, const std::vector<Unwritten>& parts, bool isFormatted) {
  const Val first = external(t, Helper::TextParts);
  for (int64_t offset = 0; const auto& [style, value] : parts) {
    t.store(shifted(kPartStyle, offset), first, t.integer(style.word()));
    t.store(shifted(style.source == Style::kFloat ? kPartFloat : kPartWord, offset), first, value);
    offset += sizeof(TextPart);
  }
  const Val text = t.nonNull(
      t.call(Helper::JoinParts, {t.integer(std::ssize(parts)), t.integer(isFormatted ? 1 : 0)}));
  t.known(kBuiltinType, text, t.addressOf(&PyUnicode_Type));
  t.finish({t.owned(text)});
}

void giveTextOfInt(Tracelet& t, Val number, Style style) {
  Operand text =
      t.owned(t.allocate(Helper::TextOfInt, &PyUnicode_Type, {number, t.integer(style.word())}));
  text.unwritten = {style, number};
  t.finish({text});
}

Plan planSpecified(Tracelet& t, Kind kind) {
  if (kind != Kind::Int && kind != Kind::Float && kind != Kind::Str) {
    return nullptr;
  }
  const Style::Source ofNumber = kind == Kind::Int ? Style::kInt : Style::kFloat;
  const std::optional<Style> style =
      parseSpecification(t.operand(1).constant, kind == Kind::Str ? Style::kObject : ofNumber);
  if (!style) {
    return nullptr;
  }
  return [=, &t] {
    const Val value =
        kind == Kind::Str ? t.exact(t.operand(0), kind) : valueOf(t, t.operand(0), ofNumber);
    kind == Kind::Int&& t.function.bytecode.isJoinedAfter(t.pc())
        ? giveTextOfInt(t, value, *style)
        : giveJoined(t, {{*style, value}}, true);
  };
}

}  // namespace

Expansion expandToText(Tracelet& t, Kind kind) {
  if (kind != Kind::Str && kind != Kind::Int && kind != Kind::Float) {
    return nullptr;
  }
  return [=, &t](const Operands& arguments) {
    if (kind == Kind::Str) {
      t.finish({t.retained(t.exact(arguments[0], Kind::Str))});
    } else if (kind == Kind::Int) {
      giveTextOfInt(t, t.toInt(arguments[0]), {Style::kInt});
    } else {
      giveJoined(t, {{{Style::kFloat}, t.toFloat(arguments[0])}}, false);
    }
  };
}

void translateConversion(Tracelet& t) {
  const bool quotes = t.i().opcode == CONVERT_VALUE && t.i().arg != FVC_STR;
  // What has just been converted is a string.
  if (t.operand(0).unwritten && t.i().opcode == FORMAT_SIMPLE) {
    return;
  }
  const auto plan = [&](Signature kinds) -> Plan {
    if (t.i().opcode == FORMAT_WITH_SPEC) {
      return planSpecified(t, kinds[0]);
    }
    const Expansion expansion =
        quotes && kinds[0] == Kind::Str ? nullptr : expandToText(t, kinds[0]);
    return expansion ? Plan([=, &t] { expansion(t.operands()); }) : nullptr;
  };
  Cases(t).addSignatures(plan).emit();
}

void translateJoin(Tracelet& t) {
  const Plan plan = [&] {
    std::vector<Unwritten> parts;
    for (const Operand& each : t.operands()) {
      parts.push_back(each.unwritten ? *each.unwritten : Unwritten{{}, t.pointerOf(each)});
    }
    giveJoined(t, parts, false);
  };
  const bool isPlain = t.i().arg > 1 && std::cmp_less_equal(t.i().arg, textParts.size());
  translateBy(t, isPlain ? plan : nullptr);
}

Plan planInterpolation(Tracelet& t, Kind kind) {
  const std::vector<Style> styles = parseTemplate(t.operand(0).constant);
  const auto count = static_cast<int>(
      std::ranges::count_if(styles, [](Style each) { return each.source != Style::kLiteral; }));
  if (count == 0 || (kind != Kind::Tuple && count != 1) || t.saw(kSeenComputed)) {
    return nullptr;
  }
  return [=, &t] {
    const Operands items =
        kind == Kind::Tuple ? itemsOfTuple(t, t.operand(1), count) : t.operands(1);
    std::vector<Unwritten> parts;
    for (auto item = items.begin(); const Style style : styles) {
      const bool isLiteral = style.source == Style::kLiteral;
      parts.push_back({style, valueOf(t, isLiteral ? t.operand(0) : *item++, style.source)});
    }
    giveJoined(t, parts, true);
  };
}

}  // namespace tierup::python
