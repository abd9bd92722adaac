// Starts DPDK's environment, the EAL, and explains its failures. The thread that sets up only.
#pragma once

#include <string>

#include "dataplane/base/descriptor.h"
#include "dataplane/base/result.h"

namespace switchyard::dpdk {

// Catches what DPDK prints while it starts, and turns a failure into one line that says what to do.
// Only while no other thread writes to standard output or error.
class OutputCapture {
 public:
  OutputCapture();
  OutputCapture(const OutputCapture&) = delete;
  OutputCapture& operator=(const OutputCapture&) = delete;
  ~OutputCapture();

  // `failure` says what went wrong. What DPDK has printed so far gives the cause and the advice.
  Error explain(const std::string& failure, const std::string& usual_advice) const;

 private:
  Descriptor file_;
  Descriptor output_;
  Descriptor errors_;
};

// `arguments` are split at white space. The EAL gets no cores of its own: its threads run where the
// calling thread may.
Result<> start_environment(const std::string& arguments, const OutputCapture& output);

}  // namespace switchyard::dpdk
