// Loads an ELF file as Coral's host does: the bytes of each PT_LOAD segment, and nothing else.
#include "program.h"

#include <elf.h>

#include <algorithm>

namespace coral {
namespace {

struct File {
  const uint8_t* data;
  size_t size;

  const uint8_t* span(uint64_t offset, uint64_t bytes) const {
    if (offset + bytes > size) fail("the ELF file is cut short");
    return data + offset;
  }

  template <typename Record>
  Record record(uint64_t offset, uint64_t index = 0) const {
    Record found;
    std::memcpy(&found, span(offset + index * sizeof found, sizeof found), sizeof found);
    return found;
  }
};

void read_symbols(const File& file, const Elf32_Shdr& table, const Elf32_Shdr& strings, Program& program) {
  auto names = reinterpret_cast<const char*>(file.span(strings.sh_offset, strings.sh_size));
  for (uint32_t i = 0; i < table.sh_size / sizeof(Elf32_Sym); i++) {
    auto symbol = file.record<Elf32_Sym>(table.sh_offset, i);
    if (symbol.st_shndx == SHN_UNDEF || symbol.st_name >= strings.sh_size) continue;
    const char* name = names + symbol.st_name;
    const std::string text(name, strnlen(name, strings.sh_size - symbol.st_name));
    if (ELF32_ST_TYPE(symbol.st_info) == STT_FILE && program.name.empty() && text.ends_with(".c"))
      program.name = text.substr(0, text.size() - 2);
    program.symbols.push_back({text, symbol.st_value, symbol.st_size, ELF32_ST_TYPE(symbol.st_info) == STT_FUNC});
  }
}

}  // namespace

Program load_elf(const uint8_t* data, size_t size, Memories& memories) {
  File file{data, size};
  if (size < SELFMAG || std::memcmp(data, ELFMAG, SELFMAG)) fail("this is not an ELF file");
  auto header = file.record<Elf32_Ehdr>(0);
  if (header.e_ident[EI_CLASS] != ELFCLASS32 || header.e_machine != EM_RISCV || header.e_type != ET_EXEC)
    fail("the ELF file is not a 32-bit RISC-V executable");

  Program program;
  program.entry = header.e_entry;
  for (unsigned i = 0; i < header.e_phnum; i++) {
    auto segment = file.record<Elf32_Phdr>(header.e_phoff, i);
    if (segment.p_type != PT_LOAD || !segment.p_memsz) continue;
    Memory& memory = memories.find(segment.p_paddr, std::max(segment.p_memsz, segment.p_filesz), "an ELF segment");
    if (!segment.p_filesz) continue;
    std::memcpy(memory.at(segment.p_paddr), file.span(segment.p_offset, segment.p_filesz), segment.p_filesz);
    if (&memory == &memories.itcm)
      program.code_bytes = std::max(program.code_bytes, segment.p_paddr - memory.start + segment.p_filesz);
  }
  for (unsigned i = 0; i < header.e_shnum; i++) {
    auto section = file.record<Elf32_Shdr>(header.e_shoff, i);
    if (section.sh_type == SHT_SYMTAB)
      read_symbols(file, section, file.record<Elf32_Shdr>(header.e_shoff, section.sh_link), program);
  }
  return program;
}

const Symbol* Program::find(const char* name) const {
  for (auto symbol = symbols.rbegin(); symbol != symbols.rend(); ++symbol)  // the global ones come last
    if (symbol->name == name) return &*symbol;
  return nullptr;
}

const Symbol* Program::function_at(uint32_t pc) const {
  for (auto symbol = symbols.rbegin(); symbol != symbols.rend(); ++symbol)
    if (symbol->is_function && pc - symbol->address < symbol->bytes) return &*symbol;
  return nullptr;
}

std::string Program::place(uint32_t pc) const {
  char text[200];
  std::snprintf(text, sizeof text, "pc 0x%x", pc);
  if (const Symbol* symbol = function_at(pc))
    std::snprintf(text, sizeof text, "pc 0x%x (%.150s+0x%x)", pc, symbol->name.c_str(), pc - symbol->address);
  return text;
}

}  // namespace coral
