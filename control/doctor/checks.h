// Holds a host against what a broker with some configuration needs of it. Any thread.
#pragma once

#include "control/doctor/machine.h"

namespace switchyard::doctor {

struct Finding {
  std::string subject;
  std::string fact;
  std::string advice;  // Empty: nothing to change.
};

struct Patient {
  const Machine& machine;
  std::vector<unsigned> shard_cpus;  // In order, each once.
  bool uses_dpdk = false;
  bool polls = false;  // Its shards never sleep, so they want CPUs to themselves.

  // Those of `cpus` that shards take.
  std::vector<unsigned> taken_among(const std::vector<unsigned>& cpus) const;
};

using Findings = std::vector<Finding>;

Findings check_all(const Patient& patient);
void check_cpus(const Patient& patient, Findings& findings);
void check_cards(const Patient& patient, Findings& findings);

// As the kernel writes it, such as "0,2-5".
std::string cpu_list_text(const std::vector<unsigned>& cpus);

}  // namespace switchyard::doctor
