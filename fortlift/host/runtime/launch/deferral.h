// Knows whether a back end may hold deferred work, and has that finished in time. See also `finish_deferred_work`.
#pragma once

namespace fortlift {

// Follows each run that a back end was free to defer. It needs the device's lock.
void note_deferred_work();

// For a program that stops on an error, which may have come from that very work.
void abandon_deferred_work();

}  // namespace fortlift
