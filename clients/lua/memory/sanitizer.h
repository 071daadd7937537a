/* Whether the process runs under AddressSanitizer or one of its kin, which a host may be built with
 * although Lua is not. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/* Every sanitizer's runtime has it. NOLINTNEXTLINE(readability-identifier-naming) */
__attribute__((weak)) void __sanitizer_set_report_path(const char* path);

#ifdef __cplusplus
}
#endif

#define tierup_is_sanitized() __builtin_expect(!!__sanitizer_set_report_path, 0)
