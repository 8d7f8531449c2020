#include "callstack/text.h"

#include <locale.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

static locale_t utf8;

static void load_locale(void) { utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0); }

static bool is_control(wchar_t c) { return (c < 0x20 && c != '\t') || (c >= 0x7f && c < 0xa0); }

typedef enum { AS_UTF8, FOR_TERMINAL, AS_BLANKS } Form;

static void write_escaped(FILE *out, const char *text, size_t left, Form form) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load_locale);
  locale_t previous = uselocale(utf8);
  for (size_t size; left > 0; text += size, left -= size) {
    wchar_t c;
    size = mbrtowc(&c, text, left, &(mbstate_t){0});
    if (size > left || c > 0x10ffff || (form != AS_UTF8 && is_control(c))) {
      if (form == AS_BLANKS)
        fputs("    ", out);
      else
        fprintf(out, "\\x%02x", (unsigned char)*text);
      size = 1;
    } else if (form == AS_BLANKS && c != '\t') {
      fprintf(out, "%*s", wcwidth(c), "");
    } else {
      fwrite(text, 1, size, out);
    }
  }
  uselocale(previous);
}

void write_for_terminal(FILE *out, const char *text) {
  write_escaped(out, text, strlen(text), FOR_TERMINAL);
}

void write_blanks_under(FILE *out, const char *text, size_t bytes) {
  write_escaped(out, text, bytes, AS_BLANKS);
}

bool wants_colour(FILE *out) {
  const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");
  return !(refusal && *refusal) && !(terminal && strcmp(terminal, "dumb") == 0) &&
         isatty(fileno(out));
}

char *valid_utf8_copy(const char *text) {
  char *copy = NULL;
  size_t size;
  FILE *out = open_memstream(&copy, &size);
  if (!out) return NULL;
  write_escaped(out, text, strlen(text), AS_UTF8);
  fclose(out);
  return copy;
}
