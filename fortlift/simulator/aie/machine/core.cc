#include "core.h"

#include "memory.h"

namespace fortlift::simulator {
namespace {

constexpr uint64_t kEndlessTrips = uint64_t{1} << 30;

int64_t sign_extend(uint64_t value, uint32_t bits) { return static_cast<int64_t>(value << (64 - bits)) >> (64 - bits); }

}  // namespace

Core::Core(const CoreImage& image, Ring* rings, Buffer* buffers, Usage& usage)
    : image_(image), buffers_(buffers), usage_(usage), registers_(image.registers), track_(image.tile, "core") {
  ports_.reserve(image.ports.size());
  for (const CoreImage::Port& port : image.ports) {
    Ring& ring = rings[port.ring];
    (port.produces ? ring.producer : ring.consumer) = this;
    ports_.push_back({&ring, port.produces != 0, 0});
  }
}

bool Core::step() {
  awaited = nullptr;
  for (;;) {
    const Instruction& instruction = image_.code[next_];
    const auto& [opcode, a, b, c, bits] = instruction;
    size_t following = next_ + 1;
    switch (opcode) {
      case Opcode::kEnd:
        return false;
      case Opcode::kJump:
        following = a;
        break;
      case Opcode::kJumpUnless:
        if (!registers_[b]) following = a;
        break;
      case Opcode::kNext:
        if (registers_[b] >= registers_[c]) break;
        // An endless loop that goes round without touching a FIFO is polling, and only the host can change that.
        if (static_cast<uint64_t>(registers_[c]) - registers_[b] > kEndlessTrips) {
          if (idle_trips_ == 2) return false;
          ++idle_trips_;
        }
        following = a;
        break;
      case Opcode::kAcquire:
        if (!acquire(ports_[a], b)) return false;
        break;
      case Opcode::kRelease:
        release(ports_[a], b);
        next_ = following;
        return true;
      case Opcode::kObject:
        registers_[a] = ports_[b].ring->count(ports_[b].produces) + c;
        break;
      case Opcode::kCall:
        call(image_.calls[a]);
        break;
      case Opcode::kLoad:
        registers_[a] = load(instruction);
        break;
      case Opcode::kStore:
        store(instruction);
        break;
      case Opcode::kIndex:
        if (registers_[b] < 0 || registers_[b] >= c) {
          fail(image_.tile, ": out-of-bounds access: index ", registers_[b], " in a dimension of ", c);
        }
        registers_[a] = registers_[a] * c + registers_[b];
        break;
      case Opcode::kCopyIf:
        if (registers_[c]) registers_[a] = registers_[b];
        break;
      case Opcode::kZeroExtend:
        registers_[a] = registers_[b] & (UINT64_MAX >> (64 - bits));
        break;
      default:
        registers_[a] = sign_extend(compute(instruction), bits);
    }
    next_ = following;
  }
}

// The count is the total to hold, not an increment.
bool Core::acquire(Port& port, uint32_t count) {
  Ring& ring = *port.ring;
  if (ring.available(port.produces) < count) {
    awaited = ring.partner(port.produces);
    return false;
  }
  for (; port.held < count; ++port.held) {
    uint64_t serial = ring.count(port.produces) + port.held;
    if (port.produces && serial < ring.image->depth) poison(ring.object(serial), ring.image->bytes);
    if (trace::is_recording) {
      track_.slice(port.produces ? "stall: no room in @" : "stall: no data in @", ring.image->fifo, clock_,
                   ring.stamp(serial));
    }
    clock_ = std::max(clock_, ring.stamp(serial));
  }
  return true;
}

void Core::release(Port& port, uint32_t count) {
  Ring& ring = *port.ring;
  if (count > port.held) {
    fail(image_.tile, ": the core releases ", count, " objects of @", ring.image->fifo, " but holds ", port.held);
  }
  port.held -= count;
  while (count--) ring.stamp(ring.count(port.produces)++) = clock_;
  idle_trips_ = 0;
}

Region Core::region(uint32_t number) const {
  const CoreImage::View& view = image_.views[number];
  if (!view.is_object) {
    const Buffer& buffer = buffers_[view.port_or_buffer];
    return {buffer.memory, buffer.image->bytes, &buffer.image->name, false};
  }
  const Port& port = ports_[view.port_or_buffer];
  uint64_t serial = registers_[view.serial_register];
  const RingImage& ring = *port.ring->image;
  if (serial < port.ring->count(port.produces)) {
    fail(image_.tile, ": the core uses an object of @", ring.fifo, " after releasing it");
  }
  return {port.ring->object(serial), ring.bytes, &ring.fifo, true};
}

void Core::call(const CoreImage::Call& call) {
  arguments_.resize(call.operands.size());
  regions_.clear();
  Argument* argument = arguments_.data();
  for (const CoreImage::Operand& operand : call.operands) {
    if (operand.is_view) {
      argument->pointer = regions_.emplace_back(region(operand.index)).start;
      const CoreImage::View& view = image_.views[operand.index];
      if (!view.is_object) buffers_[view.port_or_buffer].may_be_written = true;
    } else {
      argument->integer = registers_[operand.index];
    }
    ++argument;
  }
  // Each access searches these, and most are to objects.
  std::partition(regions_.begin(), regions_.end(), [](const Region& region) { return region.is_fifo_object; });
  int64_t cycles = call_kernel(image_.tile, call, arguments_.data(), regions_, state_, usage_);
  if (trace::is_recording) track_.slice("", call.kernel, clock_, clock_ + cycles);
  clock_ += cycles;
}

int64_t Core::load(const Instruction& instruction) const {
  const CoreImage::View& view = image_.views[instruction.b];
  Region from = region(instruction.b);
  if (!view.is_object && !buffers_[view.port_or_buffer].may_be_written) {
    fail(image_.tile, ": the core reads @", *from.name, " before anything has written it; a core starts as soon as ",
         "the design is loaded, so acquire an input first");
  }
  uint64_t value = 0;
  size_t bytes = instruction.bits / 8;
  std::memcpy(&value, from.start + registers_[instruction.c] * bytes, bytes);
  return sign_extend(value, instruction.bits);
}

void Core::store(const Instruction& instruction) {
  const CoreImage::View& view = image_.views[instruction.b];
  if (!view.is_object) buffers_[view.port_or_buffer].may_be_written = true;
  size_t bytes = instruction.bits / 8;
  std::memcpy(region(instruction.b).start + registers_[instruction.c] * bytes, &registers_[instruction.a], bytes);
}

int64_t Core::compute(const Instruction& instruction) const {
  int64_t left = registers_[instruction.b], right = registers_[instruction.c];
  uint64_t unsigned_left = left, unsigned_right = right;
  switch (instruction.opcode) {
    case Opcode::kAdd:
      return unsigned_left + right;
    case Opcode::kSub:
      return unsigned_left - right;
    case Opcode::kMul:
      return unsigned_left * right;
    case Opcode::kDiv:
    case Opcode::kRem:
      if (right == 0 || (right == -1 && left == INT64_MIN)) {
        fail(image_.tile, ": the core divides ", left, " by ", right);
      }
      return instruction.opcode == Opcode::kDiv ? left / right : left % right;
    case Opcode::kAnd:
      return left & right;
    case Opcode::kOr:
      return left | right;
    case Opcode::kXor:
      return left ^ right;
    case Opcode::kShl:
      return unsigned_left << (right & 63);
    case Opcode::kShr:
      return left >> (right & 63);
    case Opcode::kMin:
      return std::min(left, right);
    case Opcode::kMax:
      return std::max(left, right);
    case Opcode::kEqual:
      return left == right;
    case Opcode::kLess:
      return left < right;
    case Opcode::kDivUnsigned:
    case Opcode::kRemUnsigned:
      if (right == 0) fail(image_.tile, ": the core divides ", left, " by 0");
      return instruction.opcode == Opcode::kDivUnsigned ? unsigned_left / unsigned_right
                                                        : unsigned_left % unsigned_right;
    case Opcode::kShrUnsigned:
      return unsigned_left >> (right & 63);
    case Opcode::kMinUnsigned:
      return std::min(unsigned_left, unsigned_right);
    case Opcode::kMaxUnsigned:
      return std::max(unsigned_left, unsigned_right);
    case Opcode::kLessUnsigned:
      return unsigned_left < unsigned_right;
    default:  // kCopy
      return left;
  }
}

std::string Core::describe_wait() const {
  const Instruction& instruction = image_.code[next_];
  std::string core = text("the core in ", image_.tile);
  if (instruction.opcode == Opcode::kEnd) return core + " has reached aie.end, and no launch restarts it";
  if (instruction.opcode == Opcode::kNext) return core + " loops without releasing any object";
  const Port& port = ports_[instruction.a];
  return text(core, port.produces ? " waits for room in @" : " waits for an object of @", port.ring->image->fifo);
}

}  // namespace fortlift::simulator
