// A program may close any descriptor and get its number again, from any thread or signal handler,
// so no check makes a descriptor in its table safe to use. We keep none there, and use one only
// where none of the program's code can run.
#pragma once

#include <functional>

namespace tierup::sdk {

/// Runs `work` with descriptors that the program cannot reach. It must close all that it opens.
/// Throws what it throws, or std::system_error if it could not be run.
void withOwnDescriptors(const std::function<void()>& work);

/// The same for work that neither throws nor allocates. It leaves errno as the work does, or sets
/// it to why that could not be run. Safe in a signal handler.
void callWithOwnDescriptors(void (*work)(void*), void* data);

template <typename Work>
void callWithOwnDescriptors(Work work) {
  callWithOwnDescriptors([](void* data) { (*static_cast<Work*>(data))(); }, &work);
}

}  // namespace tierup::sdk
