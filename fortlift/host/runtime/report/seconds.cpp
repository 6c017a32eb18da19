#include "report/seconds.h"

#include "fortlift_chip.h"
#include "report/json.h"

namespace fortlift {
namespace {

std::string on_the_device(const ModelledSeconds& seconds, double value) {
  return seconds.is_coral ? "null" : json::number(value);
}

std::string device_members(const ModelledSeconds& seconds) {
  return "\"kernels\": " + on_the_device(seconds, seconds.kernels) +
         json::field("launches", on_the_device(seconds, seconds.launches)) +
         json::field("reconfigurations", on_the_device(seconds, seconds.reconfigurations)) +
         json::field("first_load", on_the_device(seconds, seconds.first_load));
}

}  // namespace

ModelledSeconds::ModelledSeconds(const Usage& usage, bool is_coral)
    : kernels(usage.cycles / chip::rates::hertz),
      launches(usage.launches * chip::rates::launch / chip::rates::hertz),
      reconfigurations(usage.change_cycles / chip::rates::hertz),
      first_load(usage.first_loads * chip::rates::reconfiguration / chip::rates::hertz),
      staging(usage.bytes_staged / chip::host::staging),
      is_coral(is_coral) {}

ModelledSeconds ModelledSeconds::of_host_work(Index flushed_bytes, Index copied_bytes) {
  ModelledSeconds seconds({}, false);
  seconds.flushes = flushed_bytes / chip::host::flush;
  seconds.copies = copied_bytes / chip::host::copy;
  return seconds;
}

ModelledSeconds& ModelledSeconds::operator+=(const ModelledSeconds& other) {
  kernels += other.kernels;
  launches += other.launches;
  reconfigurations += other.reconfigurations;
  first_load += other.first_load;
  flushes += other.flushes;
  staging += other.staging;
  copies += other.copies;
  is_coral |= other.is_coral;
  return *this;
}

std::string ModelledSeconds::of_a_loop() const {
  return "{" + device_members(*this) + json::field("staging", json::number(staging)) + "}";
}

std::string ModelledSeconds::of_a_program() const {
  const double total = kernels + launches + reconfigurations + first_load + flushes + staging + copies;
  return "{\"total\": " + on_the_device(*this, total) + ", " + device_members(*this) +
         json::field("flushes", json::number(flushes)) + json::field("staging", json::number(staging)) +
         json::field("copies", json::number(copies)) + "}";
}

}  // namespace fortlift
