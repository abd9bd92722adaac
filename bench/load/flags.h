// The flags of `switchyard bench`, and the scenarios that each applies to.
#pragma once

#include <string>
#include <vector>

#include "bench/workload/options.h"
#include "dataplane/base/result.h"

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace switchyard::bench {

// Parsing writes into it, so it must stay where it is.
class Flags {
 public:
  explicit Flags(CLI::App& command);
  Flags(const Flags&) = delete;

  // After parsing. It refuses a flag that does not apply to the scenario.
  Result<Options> options() const;
  // The command line without its password.
  std::string shown() const;

  bool json = false;
  std::string report_path;

 private:
  using Applies = bool (*)(const Workload&);

  template <typename Value>
  CLI::Option* add(const std::string& name, Value& value, Applies applies, const std::string& help);
  CLI::Option* add_time(const std::string& name, Duration& value, Duration unit, double least,
                        Applies applies, const std::string& help);
  template <typename Value>
  void add_choice(const std::string& name, std::optional<Value>& value,
                  const std::vector<std::pair<std::string, Value>>& choices, Applies applies,
                  const std::string& help);
  void add_shape();
  void add_protocol();
  void add_connection();
  void add_measuring();

  CLI::App& command_;
  std::string group_;
  Options options_;
  std::string broker_ = options_.broker.text();
  std::string subscriber_broker_;
  bool no_resume_ = false;
  std::vector<std::pair<const CLI::Option*, Applies>> scopes_;
};

}  // namespace switchyard::bench
