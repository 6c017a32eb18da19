// Vector loads and stores. Each notes how long it keeps the bus, which moves one row at a time.
#include <algorithm>

#include "vector.h"

namespace coral {
namespace {

enum Addressing : unsigned { unit_stride, indexed, strided, indexed_in_order };
enum Variant : unsigned { plain = 0, whole_registers = 8, mask_register = 11, first_fault = 16 };

bool is_store(const Instruction& in) { return in.unit == Unit::vector_store; }
unsigned encoded_bits(const Instruction& in) { return in.funct3() ? 8u << (in.funct3() - 4) : 8; }
unsigned fields_of(const Instruction& in) { return in.field(29, 3) + 1; }

void begin_work(Core& c, const Instruction& in, Registers data, Registers indices = {}) {
  c.work = {.b = indices, .masked = in.masked()};
  (is_store(in) ? c.work.a : c.work.result) = data;
}

// RVV allows it, but Coral's vector unit drops the instruction and the scalar core then waits for it.
void refuse_empty(const Core& c) {
  if (!c.vl) fail("a vector load or store with vl = 0 hangs the core");
}

// The vector unit lowers LMUL to the least that holds vl elements. For indexed accesses the load/store unit knows no
// fraction below one for 32 bits, and none below a half for 16 (LsuSuperSlot). Masks, segments, the order and the
// width of the indices make no difference.
void refuse_short_indexed(const Core& c, bool store) {
  if (c.vl > 2 || c.type.bits == 8) return;
  fail("an indexed %s of %u-bit elements with vl = %u %s", store ? "store" : "load", unsigned(c.type.bits),
       unsigned(c.vl), store ? "hangs the core" : "loads nothing, and upsets the instructions after it");
}

void transfer(bool store, uint8_t* registers, uint8_t* memory, uint32_t size) {
  std::memcpy(store ? memory : registers, store ? registers : memory, size);
}

void move_block(Core& c, const Instruction& in, uint32_t size) {
  const uint32_t address = c.r[in.rs1];
  auto [memory, row_cycles] = c.access(address, size, is_store(in));
  transfer(is_store(in), c.v + in.vd() * row_bytes, memory, size);
  for (uint32_t done = 0; done < size; done += row_bytes) {
    uint32_t rows = rows_touched(address, std::min(size, done + row_bytes)) - rows_touched(address, done);
    c.work.bus_cycles[done / row_bytes] = rows * row_cycles;
  }
}

void move_whole_registers(Core& c, const Instruction& in) {
  check_type(c, in);  // RVV does not ask for a valid vtype here, but Coral does
  const unsigned count = fields_of(in);
  require(std::has_single_bit(count) && in.vd() % count == 0 && !in.masked(), in, "no such register group");
  begin_work(c, in, {in.vd(), count});
  move_block(c, in, count * row_bytes);
}

void move_mask(Core& c, const Instruction& in) {
  check_type(c, in);
  refuse_empty(c);
  const unsigned size = (c.vl + 7) / 8;
  begin_work(c, in, {in.vd(), 1});
  move_block(c, in, size);
  if (!is_store(in)) finish_tail(c, single_register(c, in.vd(), 1), 8 * size);
}

void move_elements(Core& c, const Instruction& in) {
  check_type(c, in);
  refuse_empty(c);
  const unsigned addressing = in.field(26, 2), fields = fields_of(in);
  const bool store = is_store(in), has_indices = addressing & 1;
  if (has_indices) refuse_short_indexed(c, store);
  const Group data = group_at(c, in.vd(), has_indices ? c.type.bits : encoded_bits(in));
  const Group indices = has_indices ? group_at(c, in.vs2(), encoded_bits(in)) : Group{};
  const unsigned size = data.bits / 8, registers = fields * data.count();
  require(registers <= 8 && in.vd() + registers <= 32, in, "its fields take too many registers");
  require(store || !in.masked() || in.vd(), in, "its result overlaps its mask");
  Group field[8];
  for (unsigned f = 0; f < fields; f++) {
    field[f] = group_at(c, in.vd() + f * data.count(), data.bits);
    require(store || fields == 1 || !field[f].meets(indices), in, "its result overlaps its indices");
  }
  if (!store) check_overlap(in, data, indices);
  begin_work(c, in, {in.vd(), registers}, indices);
  c.work.elements = c.vl;
  c.work.capacity = c.type.capacity();
  c.work.fields = fields;

  if (addressing == unit_stride && fields == 1 && !in.masked() && in.vs2() == plain) {
    move_block(c, in, c.vl * size);
  } else {
    const uint32_t base = c.r[in.rs1], stride = addressing == strided ? c.r[in.rs2] : fields * size;
    uint32_t last_row = ~0u;
    for (unsigned i = 0; i < c.vl; i++) {
      uint32_t address = base + (has_indices ? indices.get(i) : i * stride);
      if (!is_active(c, in, i)) {
        for (unsigned f = 0; f < fields && !store; f++) skip_element(c, field[f], i);
        continue;
      }
      for (unsigned f = 0; f < fields; f++, address += size) {
        auto [memory, row_cycles] = c.access(address, size, store);
        transfer(store, field[f].bytes + i * size, memory, size);
        unsigned rows = rows_touched(address, size) - (address / row_bytes == last_row);
        c.work.bus_cycles[i * size / row_bytes * fields] += rows * row_cycles;
        last_row = (address + size - 1) / row_bytes;
      }
    }
  }
  for (unsigned f = 0; f < fields && !store; f++) finish_tail(c, field[f], c.vl);
}

}  // namespace

bool decode_vector_memory(Instruction& in) {
  const unsigned width = in.funct3(), addressing = in.field(26, 2);
  if (!in.is_float_memory_opcode() || in.field(28, 1) || (width != 0 && width != 5 && width != 6)) return false;
  in.unit = in.word & 0x20 ? Unit::vector_store : Unit::vector_load;
  in.rs1 = in.vs1();
  in.rs2 = addressing == strided ? in.vs2() : 0;
  const unsigned variant = addressing == unit_stride ? in.vs2() : plain;
  if (variant == plain || (variant == first_fault && !is_store(in))) in.run = move_elements;
  if (variant == whole_registers && (!width || !is_store(in))) in.run = move_whole_registers;
  if (variant == mask_register && !width && fields_of(in) == 1 && !in.masked()) in.run = move_mask;
  return in.run;
}

}  // namespace coral
