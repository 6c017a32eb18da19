// What all parts of the report have in common.
#pragma once

#include <pthread.h>

#include <string>

namespace fortlift {

// Whether a report has been asked for. What takes time to record is recorded only then.
bool reporting();

// Any thread may stop the program, and so write the report, while another is recording.
class RecordsLock {
 public:
  RecordsLock() { pthread_mutex_lock(&mutex_); }
  ~RecordsLock() { pthread_mutex_unlock(&mutex_); }

 private:
  static inline pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
};

// The members "file" and "line", each after a comma. They are null if the place is empty.
std::string place_fields(const std::string& place);

}  // namespace fortlift
