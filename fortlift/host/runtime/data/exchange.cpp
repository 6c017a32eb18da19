#include "data/exchange.h"

#include <cstring>
#include <utility>

#include "elements.h"

namespace fortlift {
namespace {

Exchanger* current = nullptr;

}  // namespace

Exchange::Exchange(std::vector<Run> runs) : runs_(std::move(runs)) { current ? current->begin(*this) : swap_bytes(); }

Exchange::~Exchange() { current ? current->end(*this) : swap_bytes(); }

void Exchange::swap_bytes() const {
  for (const Run& run : runs_) {
    each_difference(run.host, run.other, run.bytes, [](char* a, char* b, Index bytes) {
      char spare[page_bytes];
      std::memcpy(spare, a, bytes);
      std::memcpy(a, b, bytes);
      std::memcpy(b, spare, bytes);
    });
  }
}

void set_exchanger(Exchanger* exchanger) { current = exchanger; }

}  // namespace fortlift
