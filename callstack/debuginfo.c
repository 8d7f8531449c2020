/* Plain libdw on a file that is opened here. libdwfl would search for files, over the network too.
 */
#include "callstack/debuginfo.h"

#include "callstack/intern.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <gelf.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct Image {
  struct Image *next;
  const Module *module;
  Elf *elf; /* NULL if the file is gone, or is no longer the one that was loaded */
  Dwarf *dwarf;
} Image;

static Image *images;

static Elf *open_elf(const Module *module) {
  int file = open(module->path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return NULL;
  elf_version(EV_CURRENT);
  Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
  const void *build_id = NULL;
  bool same = elf && elf_cntl(elf, ELF_C_FDREAD) == 0 &&
              dwelf_elf_gnu_build_id(elf, &build_id) == (ssize_t)module->build_id_size &&
              (!build_id || memcmp(build_id, module->build_id, module->build_id_size) == 0);
  close(file);
  if (same) return elf;
  elf_end(elf);
  return NULL;
}

static const Image *image_of(const Module *module) {
  Image *image = images;
  while (image && image->module != module) image = image->next;
  if (image || !(image = malloc(sizeof *image))) return image;
  Elf *elf = open_elf(module);
  *image = (Image){images, module, elf, elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL};
  return images = image;
}

static const char *symbol_at(Elf *elf, uintptr_t offset) {
  for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header)) continue;
    if (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM) continue;
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol); i++)
      if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && offset - symbol.st_value < symbol.st_size)
        return elf_strptr(elf, header.sh_link, symbol.st_name);
  }
  return NULL;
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
  frame->file = frame->path = file;
  const char *folder = text_attribute(unit, DW_AT_comp_dir);
  if (!folder) return;
  size_t length = strlen(folder);
  char path[PATH_MAX];
  if (file[0] != '/' && snprintf(path, sizeof path, "%s/%s", folder, file) < (int)sizeof path)
    frame->path = intern_text(path);
  else if (strncmp(file, folder, length) == 0 && file[length] == '/')
    frame->file = file + length + 1;
}

/* The frame that an inlined function was called from. */
static Frame inlined_call(Dwarf_Die *unit, Dwarf_Die *inlined, Address address) {
  Frame frame = {.address = address,
                 .line = number_attribute(inlined, DW_AT_call_line),
                 .column = number_attribute(inlined, DW_AT_call_column)};
  Dwarf_Files *files;
  size_t index = (size_t)number_attribute(inlined, DW_AT_call_file);
  if (dwarf_getsrcfiles(unit, &files, NULL) == 0)
    set_file(&frame, unit, dwarf_filesrc(files, index, NULL, NULL));
  return frame;
}

static int dwarf_frames(Dwarf_Die *unit, Address address, Frame *frames, int capacity) {
  Dwarf_Line *line = dwarf_getsrc_die(unit, address.offset);
  if (line && dwarf_lineno(line, &frames->line) == 0 && dwarf_linecol(line, &frames->column) == 0)
    set_file(frames, unit, dwarf_linesrc(line, NULL, NULL));

  /* The first list follows an inlined function to its definition; the second stays at the call. */
  Dwarf_Die *innermost = NULL, *scopes = NULL;
  int scope_count = dwarf_getscopes(unit, address.offset, &innermost) > 0
                        ? dwarf_getscopes_die(innermost, &scopes)
                        : 0;
  int count = 1;
  for (int i = 0; i < scope_count; i++) {
    int tag = dwarf_tag(&scopes[i]);
    if (tag != DW_TAG_subprogram && tag != DW_TAG_inlined_subroutine) continue;
    frames[count - 1].function = text_attribute(&scopes[i], DW_AT_name);
    if (tag == DW_TAG_subprogram || count == capacity) break;
    frames[count++] = inlined_call(unit, &scopes[i], address);
  }
  free(innermost);
  free(scopes);
  return count;
}

int debuginfo_frames(Address address, Frame *frames, int capacity) {
  frames[0] = (Frame){.address = address};
  const Image *image = address.module ? image_of(address.module) : NULL;
  if (!image || !image->elf) return 1;
  Dwarf_Die unit;
  int count = image->dwarf && find_unit(image->dwarf, address.offset, &unit)
                  ? dwarf_frames(&unit, address, frames, capacity)
                  : 1;
  Frame *outermost = &frames[count - 1];
  if (!outermost->function) outermost->function = symbol_at(image->elf, address.offset);
  return count;
}
