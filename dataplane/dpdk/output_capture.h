// Catches what DPDK prints while it starts, and turns a failure into one line that says what to do.
// Only while no other thread writes to standard output or error.
#pragma once

#include <string>

#include "dataplane/base/descriptor.h"
#include "dataplane/base/result.h"

namespace switchyard::dpdk {

class OutputCapture {
 public:
  OutputCapture();
  OutputCapture(const OutputCapture&) = delete;
  OutputCapture& operator=(const OutputCapture&) = delete;
  ~OutputCapture();

  // `failure` says what went wrong. What DPDK has printed so far gives the cause and the advice.
  Error explain(const std::string& failure, const std::string& usual_advice) const;

 private:
  std::string text() const;

  Descriptor file_;
  Descriptor output_;
  Descriptor errors_;
};

}  // namespace switchyard::dpdk
