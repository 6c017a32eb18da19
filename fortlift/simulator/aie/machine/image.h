// A design as image.py writes it. Nothing here changes while the design runs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "error.h"

namespace fortlift::simulator {

union Argument {
  long long integer;
  void* pointer;
  float real;
};

using KernelFunction = void (*)(const Argument*);

// a, b and c name registers unless the comment says otherwise.
enum class Opcode : uint32_t {
  kEnd,
  kJump,        // to instruction a
  kJumpUnless,  // to instruction a, if b is 0
  kNext,        // back to instruction a, if b < c
  kAcquire,     // until port a holds the number b of objects
  kRelease,     // the number b of port a's objects
  kObject,      // a = the serial number of the c-th object that port b holds
  kCall,        // the call numbered a
  kLoad,        // a = element c of view b
  kStore,       // element c of view b = a
  kIndex,       // a = a * the number c + b, where b must be below that number
  kCopy,        // a = b
  kCopyIf,      // a = b, if c is not 0
  kZeroExtend,  // a = the low bits of b
  kAdd,         // this and the rest: a = b op c
  kSub,
  kMul,
  kDiv,
  kRem,
  kAnd,
  kOr,
  kXor,
  kShl,
  kShr,
  kMin,
  kMax,
  kEqual,
  kLess,
  kDivUnsigned,
  kRemUnsigned,
  kShrUnsigned,
  kMinUnsigned,
  kMaxUnsigned,
  kLessUnsigned,
};

struct Instruction {
  Opcode opcode;
  uint32_t a, b, c;
  uint32_t bits;  // the width of the result or element
};

struct Dimension {
  uint32_t size, stride;  // in words
};

struct BufferImage {
  std::string name;
  Tile tile;
  uint32_t address, bytes;
  std::string initial;  // repeated to fill the buffer; empty if there is none
};

struct RingImage {
  std::string fifo;
  Tile tile;
  uint32_t depth, bytes;
};

struct PortImage {
  Tile tile;
  uint32_t channel;
  std::vector<uint32_t> rings;        // none at a shim
  std::vector<Dimension> dimensions;  // innermost first
};

struct StreamImage {
  std::string fifo;
  std::vector<PortImage> ports;  // the source, then the targets
};

struct CoreImage {
  struct Port {
    uint32_t ring, produces;
  };
  struct View {
    uint32_t is_object, port_or_buffer, serial_register;
  };
  struct Operand {
    uint32_t is_view, index;
  };
  struct Call {
    std::string kernel;
    KernelFunction function;
    std::vector<Operand> operands;
  };

  Tile tile;
  std::vector<int64_t> registers;
  std::vector<Port> ports;
  std::vector<View> views;
  std::vector<Call> calls;
  std::vector<Instruction> code;
};

struct Image {
  Image(const char* bytes, size_t size);

  uint64_t id;  // as with a real xclbin, the same bytes give the same one
  std::string name;
  uint32_t columns, shim_columns, queued_tasks;
  std::vector<BufferImage> buffers;
  std::vector<RingImage> rings;
  std::vector<StreamImage> streams;
  std::vector<CoreImage> cores;
};

}  // namespace fortlift::simulator
