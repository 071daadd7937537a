/* How lstrlib.c hands a search to a compiled pattern. */
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

struct lua_State;

/* What a search takes from lstrlib.c, which keeps its own types private. */
struct tierup_search {
  const char *subject, *subject_end, *pattern, *pattern_end;
  /* Where to start. It moves to where the match starts, or as far as there is none. */
  const char* position;
  int is_anchored;
  struct tierup_capture {
    const char* start;
    ptrdiff_t length;
  }* captures;
  /* Whether the single-character class from `first` up to `end` has the character. */
  int (*has)(const char* first, const char* end, char character);

  const char* match_end; /* null if there is no match */
  int capture_count;
  /* If the search is left to Lua: null, or what to add the number of places that it tries to. */
  unsigned* tries;
};

/* False if it leaves the search to Lua. */
int tierup_search_pattern(struct lua_State* L, struct tierup_search* search);

#ifdef __cplusplus
}
#endif

/* lstrlib.c's `nospecials`. Most patterns have one near their start. */
static inline int tierup_lacks_specials(const char* pattern, size_t length) {
  for (size_t n = 0; n < length; ++n) {
    switch (pattern[n]) {
      case '^':
      case '$':
      case '*':
      case '+':
      case '?':
      case '.':
      case '(':
      case '[':
      case '%':
      case '-':
        return 0;
      default:
        break;
    }
  }
  return 1;
}

/* For lstrlib.c: like its `match`, but it may move `*s` past places where nothing matches. */
#define TIERUP_DEFINE_MATCH                                                                      \
  static int tierup_class_has(const char* first, const char* end, char character) {              \
    MatchState ms;                                                                               \
    ms.src_end = &character + 1;                                                                 \
    return singlematch(&ms, &character, first, end);                                             \
  }                                                                                              \
  static inline const char* tierup_match(MatchState* ms, const char** s, const char* p,          \
                                         int anchor) {                                           \
    struct tierup_search search = {ms->src_init,                                                 \
                                   ms->src_end,                                                  \
                                   p,                                                            \
                                   ms->p_end,                                                    \
                                   *s,                                                           \
                                   anchor,                                                       \
                                   (struct tierup_capture*)ms->capture,                          \
                                   tierup_class_has};                                            \
    if (!tierup_search_pattern(ms->L, &search)) {                                                \
      const char* first = *s;                                                                    \
      const char* last = anchor ? first : ms->src_end - first > 255 ? first + 255 : ms->src_end; \
      const char *at = first, *end;                                                              \
      while ((end = match(ms, at, p)) == NULL && at < last) {                                    \
        ++at;                                                                                    \
        ms->level = 0;                                                                           \
      }                                                                                          \
      if (search.tries != NULL) *search.tries += at - first + 1;                                 \
      *s = at;                                                                                   \
      return end;                                                                                \
    }                                                                                            \
    *s = search.position;                                                                        \
    ms->level = search.capture_count;                                                            \
    return search.match_end;                                                                     \
  }
