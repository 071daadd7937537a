#include "clients/python/entry/journal_words.h"

#include <array>
#include <cstring>

namespace tierup::python {
namespace {

constexpr size_t kLongestCharacter = 4;

}  // namespace

void encode(PyObject* string, std::span<char> out) {
  constexpr std::array<Py_UCS4, kLongestCharacter> kLeads{0, 0xc0, 0xe0, 0xf0};
  size_t size = 0;
  for (Py_ssize_t n = 0; n < PyUnicode_GET_LENGTH(string) && size + kLongestCharacter < out.size();
       ++n) {
    const Py_UCS4 c = PyUnicode_READ_CHAR(string, n);
    const bool isByte = c < 0x80 || (c >= 0xdc80 && c <= 0xdcff);
    unsigned more = isByte ? 0 : 1 + (c >= 0x800 ? 1 : 0) + (c >= 0x10000 ? 1 : 0);
    out[size++] = static_cast<char>(kLeads[more] | (c >> (6 * more)));
    while (more-- > 0) {
      out[size++] = static_cast<char>(0x80U | ((c >> (6 * more)) & 0x3fU));
    }
  }
  out[size] = '\0';
}

std::string bytesOf(PyObject* string) {
  std::string text((PyUnicode_GET_LENGTH(string) * kLongestCharacter) + 1, '\0');
  encode(string, text);
  text.resize(std::strlen(text.c_str()));
  return text;
}

}  // namespace tierup::python
