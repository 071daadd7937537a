// `struct.unpack` and `unpack_from` of a constant format, as loads.
#include <charconv>

#include "clients/python/profile/arrays.h"
#include "clients/python/translate/instructions.h"

namespace tierup::python {
namespace {

using namespace field;

struct Layout {
  struct Member {
    const ArrayItem* item;
    int64_t offset;
  };

  std::vector<Member> members;
  int64_t size = 0;
  bool isBigEndian = false;
};

/// Nothing unless it has only integers, doubles and padding.
std::optional<Layout> layoutOf(std::string_view format) {
  const bool hasOrder = format.find_first_of("@=<>!") == 0;
  const bool isNative = !hasOrder || format[0] == '@';
  Layout layout{.isBigEndian = format.starts_with('>') || format.starts_with('!')};
  for (const char* at = format.begin() + (hasOrder ? 1 : 0); at != format.end(); ++at) {
    uint8_t count = 1;
    const auto [end, error] = std::from_chars(at, format.end(), count);
    if (at = end; at == format.end() || count == 0 || error == std::errc::result_out_of_range) {
      return std::nullopt;
    }
    const bool isShortLong = !isNative && (*at == 'l' || *at == 'L');
    const ArrayItem* item = itemWithCode(isShortLong ? static_cast<char>(*at - 'l' + 'i') : *at);
    if (item == nullptr && *at != 'x') {
      return std::nullopt;
    }
    const int64_t bytes = item != nullptr ? int64_t{1} << item->logSize : 1;
    layout.size += isNative ? -layout.size & (bytes - 1) : 0;
    for (; count > 0; --count, layout.size += bytes) {
      layout.members.insert(layout.members.end(), item != nullptr ? 1 : 0, {item, layout.size});
    }
  }
  const bool isShort = !layout.members.empty() && std::ssize(layout.members) <= kMostParameters;
  return isShort ? std::optional(layout) : std::nullopt;
}

Val read(Tracelet& t, Val start, Layout::Member member, bool isBigEndian) {
  const ArrayItem& item = *member.item;
  Val number;
  if (isBigEndian) {
    number = t.load(Field{item.least < 0 ? Width::I8 : Width::U8, kItem, member.offset}, start);
    for (int64_t n = 1; n < int64_t{1} << item.logSize; ++n) {
      number = (number << 8) | t.load(Field{Width::U8, kItem, member.offset + n}, start);
    }
    number = item.width == Width::F64 ? t.op(Opcode::BitsToFloat, number) : number;
  } else {
    number = t.load(Field{item.width, kItem, member.offset}, start);
  }
  return item.width == Width::I64 ? checkRange(t, number, item) : number;
}

/// Its start and its length.
std::pair<Val, Val> bytesOf(Tracelet& t, const Operand& operand, Kind kind) {
  const Val object = t.exact(operand, kind);
  if (kind == Kind::MemoryView) {
    constexpr int kLooked = _Py_MEMORYVIEW_RELEASED | _Py_MEMORYVIEW_RESTRICTED | _Py_MEMORYVIEW_C;
    t.check(equal(t.load(kViewFlags, object) & kLooked, _Py_MEMORYVIEW_C));
    return {t.load(kViewStart, object), t.load(kViewLength, object)};
  }
  return {kind == Kind::Bytes ? object + kByte.offset : t.load(kByteArrayStart, object),
          lengthOf(t, object, kind)};
}

/// A Struct can be given another format.
void checkFormat(Tracelet& t, const Operand& packer, PyTypeObject* type, std::string_view format) {
  const Val own = t.nonNull(t.load(kPackerFormat, t.instanceOf(packer, type)));
  constexpr Kind kKind = kPackerHasText ? Kind::Str : Kind::Bytes;
  t.check(equal(lengthOf(t, t.exact(t.borrowed(own), kKind), kKind), std::ssize(format)));
  if (kPackerHasText) {
    t.check(isAscii(t, own));
  }
  for (int64_t n = 0; n < std::ssize(format); ++n) {
    const Val letter = t.load(shifted(kPackerHasText ? kAsciiCharacter : kByte, n), own);
    t.check(equal(letter, t.word(program().wordOf(format[n]))));
  }
}

}  // namespace

Expansion expandUnpacking(Tracelet& t, Builtin builtin, Signature kinds, int count) {
  const bool isMethod = builtin >= Builtin::UnpackBy;
  const bool isWhole = builtin == Builtin::Unpack || builtin == Builtin::UnpackBy;
  PyObject* callable = program().builtins().callableOf(builtin);
  PyObject* first = t.saw(kSeenBoundBuiltin) ? nullptr : t.operand(t.i().consumed - count).constant;
  std::string format(isMethod ? "" : textOf(first));
  if (isMethod && first != nullptr && Py_IS_TYPE(first, PyDescr_TYPE(callable))) {
    PyObject* own = as<Packer>(first)->format;
    format = own != nullptr && PyBytes_CheckExact(own) ? PyBytes_AS_STRING(own) : textOf(own);
  }
  const std::optional<Layout> layout = layoutOf(format);
  const Kind kind = kinds[1];
  if (!layout || count < 2 || (count == 3 && (isWhole || kinds[2] != Kind::Int)) ||
      (kind != Kind::Bytes && kind != Kind::ByteArray && kind != Kind::MemoryView)) {
    return nullptr;
  }
  return [=, &t](const Operands& arguments) {
    if (isMethod) {
      checkFormat(t, arguments[0], PyDescr_TYPE(callable), format);
    }
    const auto [start, length] = bytesOf(t, arguments[1], kind);
    const Val offset = count == 3 ? t.toInt(arguments[2]) : t.integer(0);
    t.check(isWhole ? equal(length, layout->size)
                    : both(!less(offset, 0), atMost(offset, length - layout->size)));
    std::vector<Val> numbers;
    for (const Layout::Member member : layout->members) {
      numbers.push_back(read(t, start + offset, member, layout->isBigEndian));
    }
    const Val tuple = allocateTuple(t, std::ssize(numbers));
    Operands items;
    for (size_t n = 0; n < numbers.size(); ++n) {
      const bool isFloat = layout->members[n].item->width == Width::F64;
      items.push_back(isFloat ? t.newFloat(numbers[n]) : t.newInt(numbers[n]));
    }
    t.storeAll(kTupleItem, sizeof(PyObject*), tuple, items);
    t.finish({finishTuple(t, tuple, items)});
  };
}

}  // namespace tierup::python
