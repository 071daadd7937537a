// The floating-point flags and modes of a thread. <cfenv> would take a call, and on x86-64 would
// also save the x87 unit, which is slow.
#pragma once

#ifdef __x86_64__
#include <xmmintrin.h>
#else
#include <fenv.h>  // NOLINT(modernize-deprecated-headers)
#include <fpu_control.h>
#endif

namespace tierup::sdk {

/// As they are when it is made.
class FloatState {
 public:
  bool operator==(const FloatState&) const = default;

#ifdef __x86_64__
  void restore() const { _mm_setcsr(bits_); }
  [[nodiscard]] bool traps() const { return (bits_ & _MM_MASK_MASK) != _MM_MASK_MASK; }

 private:
  unsigned bits_ = _mm_getcsr();
#else
  FloatState() {
    _FPU_GETCW(modes_);
    _FPU_GETFPSR(flags_);
  }
  void restore() const {
    _FPU_SETCW(modes_);
    _FPU_SETFPSR(flags_);
  }
  [[nodiscard]] bool traps() const { return (modes_ & (FE_ALL_EXCEPT << FE_EXCEPT_SHIFT)) != 0; }

 private:
  // The registers' own width.
  unsigned long modes_ = 0;
  unsigned long flags_ = 0;
#endif
};

}  // namespace tierup::sdk
