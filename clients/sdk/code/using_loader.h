#pragma once

namespace tierup::sdk {

/// Makes `fork` wait: a child would find the dynamic loader's lock held for ever. Any number of
/// threads may have one, since one of them may hold that lock already, in a library's constructor.
class UsingLoader {
 public:
  UsingLoader();
  ~UsingLoader();
  UsingLoader(const UsingLoader&) = delete;
  UsingLoader& operator=(const UsingLoader&) = delete;
};

}  // namespace tierup::sdk
