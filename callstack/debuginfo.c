/* Plain libdw on a file that is opened here. libdwfl would search for files, over the network too.
 */
#include "callstack/debuginfo.h"

#include "callstack/intern.h"
#include "callstack/thread.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <limits.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

enum { LIBDW_STACK_BYTES = 512 << 10 }; /* it reads a line table into arrays on the stack */
enum { LIBDW_SPARE_BYTES = 4 << 20 };

typedef struct Image {
  struct Image *next;
  const Module *module;
  Elf *elf; /* NULL if the file is gone, or is no longer the one that was loaded */
  Dwarf *dwarf;
  int64_t built;
} Image;

/* Its strings are interned, so it outlives the image. */
typedef struct {
  UT_hash_handle hh;
  struct {
    const Module *module;
    uintptr_t offset;
  } key;
  int count;
  Frame frames[];
} Answer;

typedef struct {
  Address address;
  Frame *frames;
  int count;
} Query;

/* All under LOCK_REPORT. */
static Image *images;
static Answer *answers;
static jmp_buf out_of_memory;

/* libdw's own handler would end the process. */
__attribute__((noreturn)) static void give_up(void) { longjmp(out_of_memory, 1); }

static const char *kept(const char *text) {
  const char *copy = text ? intern_text(text) : NULL;
  if (text && !copy) give_up();
  return copy;
}

static const char *symbol_at(Elf *elf, uintptr_t offset) {
  for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header)) continue;
    if (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM) continue;
    Elf_Data *data = elf_getdata(section, NULL);
    if (!elf_strptr(elf, header.sh_link, 0)) continue;
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol); i++)
      if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && offset - symbol.st_value < symbol.st_size)
        return elf_strptr(elf, header.sh_link, symbol.st_name);
  }
  return NULL;
}

static bool is_file_of(const Module *module, const Image *image) {
  if (!module->build_id_size) return image->built == module->modified;
  const void *build_id;
  return dwelf_elf_gnu_build_id(image->elf, &build_id) == (ssize_t)module->build_id_size &&
         memcmp(build_id, module->build_id, module->build_id_size) == 0;
}

static void open_image(Image *image) {
  const Module *module = image->module;
  int file = open(module->is_program ? PROGRAM_FILE : module->path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return;
  struct stat status;
  if (fstat(file, &status) == 0) image->built = modified_time(&status);
  elf_version(EV_CURRENT);
  /* The program cannot be overwritten while it runs. A library can, and a mapping would fault. */
  image->elf = elf_begin(file, module->is_program ? ELF_C_READ_MMAP : ELF_C_READ, NULL);
  if (image->elf && is_file_of(module, image)) {
    image->dwarf = dwarf_begin_elf(image->elf, DWARF_C_READ, NULL);
    if (image->dwarf) dwarf_new_oom_handler(image->dwarf, give_up);
    symbol_at(image->elf, UINTPTR_MAX); /* which reads the tables while the file is open */
    elf_cntl(image->elf, ELF_C_FDDONE);
  } else {
    elf_end(image->elf);
    *image = (Image){image->next, module};
  }
  close(file);
}

static const Image *image_of(const Module *module) {
  Image *image = images;
  while (image && image->module != module) image = image->next;
  if (image) return image;
  if (!(image = malloc(sizeof *image))) give_up();
  *image = (Image){images, module};
  images = image;
  open_image(image);
  return image;
}

static void close_images(void) {
  for (Image *image; (image = images); free(image)) {
    images = image->next;
    dwarf_end(image->dwarf);
    elf_end(image->elf);
  }
}

/* "f.constprop.0" is a copy that the optimiser made of f. */
static const char *without_suffix(const char *symbol) {
  char *name = symbol ? strndup(symbol, strcspn(symbol, ".")) : NULL;
  const char *copy = name ? intern_text(name) : NULL;
  free(name);
  return copy;
}

/* dwarf_addrdie() needs .debug_aranges, which clang does not write. */
static bool find_unit(Dwarf *dwarf, uintptr_t offset, Dwarf_Die *unit) {
  for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, NULL, unit, NULL) == 0;)
    if (dwarf_haspc(unit, offset) > 0) return true;
  return false;
}

static const char *text_attribute(Dwarf_Die *die, unsigned name) {
  Dwarf_Attribute attribute;
  return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static int number_attribute(Dwarf_Die *die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value;
  return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? (int)value : 0;
}

static void set_file(Frame *frame, Dwarf_Die *unit, const char *file) {
  if (!file || !frame->line) return;
  frame->file = frame->path = file = kept(file);
  const char *folder = text_attribute(unit, DW_AT_comp_dir);
  if (!folder) return;
  size_t length = strlen(folder);
  char path[PATH_MAX];
  if (file[0] != '/' && snprintf(path, sizeof path, "%s/%s", folder, file) < (int)sizeof path)
    frame->path = kept(path);
  else if (strncmp(file, folder, length) == 0 && file[length] == '/')
    frame->file = file + length + 1;
}

/* An inlined function says which line of the frame around it called it. */
static void add_function(Query *query, Dwarf_Die *unit, Dwarf_Die *die) {
  if (dwarf_tag(die) == DW_TAG_subprogram) query->count = 0;
  if (query->count == MAX_INLINED)
    query->count--; /* the innermost matters most */
  else if (query->count > 0) {
    Frame *caller = &query->frames[query->count - 1];
    caller->line = number_attribute(die, DW_AT_call_line);
    caller->column = number_attribute(die, DW_AT_call_column);
    Dwarf_Files *files;
    size_t index = (size_t)number_attribute(die, DW_AT_call_file);
    if (dwarf_getsrcfiles(unit, &files, NULL) == 0)
      set_file(caller, unit, dwarf_filesrc(files, index, NULL, NULL));
  }
  const char *mangled = text_attribute(die, DW_AT_linkage_name);
  bool is_cpp = mangled && strncmp(mangled, "_Z", 2) == 0;
  query->frames[query->count++] = (Frame){kept(is_cpp ? mangled : text_attribute(die, DW_AT_name))};
}

/* dwarf_getscopes() loses its way under LTO, and in functions that are defined inside others. */
static bool add_functions_in(Query *query, Dwarf_Die *unit, Dwarf_Die *parent) {
  Dwarf_Die die;
  for (int end = dwarf_child(parent, &die); !end; end = dwarf_siblingof(&die, &die)) {
    int tag = dwarf_tag(&die);
    bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
    if (is_function && dwarf_haspc(&die, query->address.offset) > 0) {
      add_function(query, unit, &die);
      add_functions_in(query, unit, &die);
      return true;
    }
    bool may_hold_code = tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block ||
                         tag == DW_TAG_namespace || tag == DW_TAG_class_type ||
                         tag == DW_TAG_structure_type;
    if (may_hold_code && add_functions_in(query, unit, &die)) return true;
  }
  return false;
}

/* libdw asserts that one of its small tables can grow, so it runs only with memory to spare. */
static void require_spare_memory(void) {
  void *volatile spare = malloc(LIBDW_SPARE_BYTES);
  if (!spare) give_up();
  free(spare);
}

static void read_frames(Query *query) {
  Address address = query->address;
  const Image *image = image_of(address.module);
  if (image->dwarf) require_spare_memory();
  Dwarf_Die unit;
  /* With no function, a line could be that of any that was inlined here. */
  bool described = image->dwarf && find_unit(image->dwarf, address.offset, &unit) &&
                   add_functions_in(query, &unit, &unit);
  if (described) {
    Frame *last = &query->frames[query->count - 1];
    Dwarf_Line *line = dwarf_getsrc_die(&unit, address.offset);
    if (line && dwarf_lineno(line, &last->line) == 0 && dwarf_linecol(line, &last->column) == 0)
      set_file(last, &unit, dwarf_linesrc(line, NULL, NULL));
  } else {
    query->frames[query->count++] = (Frame){0};
  }
  /* gcc gives a static C++ function no linkage name. */
  const char *symbol = image->elf ? symbol_at(image->elf, address.offset) : NULL;
  if (!query->frames->function || (symbol && strncmp(symbol, "_Z", 2) == 0))
    query->frames->function = without_suffix(symbol);
  for (int i = 0; i < query->count; i++) {
    query->frames[i].built = image->built;
    query->frames[i].has_debug_info = described;
  }
}

/* libdw remembers what it failed to read, so after a want of memory it starts afresh. */
static bool try_to_read(Query *query) {
  query->count = errno = 0;
  if (setjmp(out_of_memory) == 0) {
    read_frames(query);
    if (errno != ENOMEM) return true;
  }
  close_images();
  query->count = 0;
  return false;
}

/* malloc() can leave ENOMEM behind and still succeed, hence the second try. */
static void *answer_query(void *query) {
  if (!try_to_read(query)) try_to_read(query);
  return NULL;
}

static void keep_answer(const Answer *head, const Query *query) {
  size_t bytes = (size_t)query->count * sizeof(Frame);
  Answer *answer = query->count ? malloc(sizeof *answer + bytes) : NULL;
  if (!answer) return;
  *answer = (Answer){.key = head->key, .count = query->count};
  memcpy(answer->frames, query->frames, bytes);
  HASH_ADD(hh, answers, key, sizeof answer->key, answer);
  if (!answer->hh.tbl) free(answer);
}

int debuginfo_frames(Address address, Frame *frames) {
  Query query = {address, frames};
  Answer head = {.key = {address.module, address.offset}}, *answer;
  lock(LOCK_REPORT);
  HASH_FIND(hh, answers, &head.key, sizeof head.key, answer);
  if (answer) {
    query.count = answer->count;
    memcpy(frames, answer->frames, (size_t)answer->count * sizeof(Frame));
  } else if (address.module) {
    run_with_stack(LIBDW_STACK_BYTES, answer_query, &query);
    keep_answer(&head, &query);
  } else {
    frames[query.count++] = (Frame){0};
  }
  unlock(LOCK_REPORT);
  for (int i = 0; i < query.count; i++) frames[i].address = address;
  return query.count;
}
