#include "control/doctor/command.h"

#include <fmt/core.h>

#include <set>

#include "control/cluster/etcd_checks.h"
#include "control/common/json.h"
#include "control/config/cpu_plan.h"
#include "control/doctor/checks.h"
#include "control/remote/table.h"

namespace switchyard::doctor {
namespace {

constexpr const char* kPackagedConfig = "/etc/switchyard/switchyard.toml";

void check_cluster(const ClusterSettings& settings, Findings& findings) {
  cluster::Etcd etcd(settings);
  const std::vector<cluster::EtcdFinding> found = cluster::check_etcd(etcd);
  if (found.empty()) findings.push_back({"etcd", "every member answers, and shows no trouble", ""});
  for (const auto& [trouble, evidence] : found)
    findings.push_back(
        {"etcd", fmt::format("{} ({})", trouble->fact, evidence), std::string(trouble->advice)});
}

void print_json(const Findings& findings) {
  Json::Array items;
  for (const auto& [subject, fact, advice] : findings)
    items.emplace_back(Json::Object{
        {"subject", subject}, {"fact", fact}, {"advice", advice.empty() ? Json() : Json(advice)}});
  fmt::print("{}\n", Json(Json::Object{{"findings", std::move(items)}}).dump());
}

void print_text(const Findings& findings, const std::string& file) {
  std::size_t changes = 0;
  for (const auto& [subject, fact, advice] : findings) {
    fmt::print("{:<8}{:<13}{}\n", advice.empty() ? "ok" : "change", subject,
               remote::printable(fact));
    if (advice.empty()) continue;
    fmt::print("{:<21}{}\n", "", remote::printable(advice));
    ++changes;
  }
  fmt::print("\n{} to change, for {}.\n",
             changes == 0   ? "Nothing"
             : changes == 1 ? "1 thing"
                            : fmt::format("{} things", changes),
             file.empty() ? "a broker without a configuration file" : remote::printable(file));
}

}  // namespace

Result<> run(const Request& request) {
  std::error_code unknown;
  const std::string file = request.file.empty() && std::filesystem::exists(kPackagedConfig, unknown)
                               ? kPackagedConfig
                               : request.file;
  Result<Config> config = load_config(file, request.overrides);
  if (!config) return config.error();
  const Machine machine = Machine::examine(config->data_folder);
  // The broker may be put on isolated CPUs that this process is not.
  Result<CpuPlan> plan = plan_cpus(
      config->cpus.empty() ? machine.allowed_cpus : machine.cpus("sys/devices/system/cpu/online"),
      config->cpus, config->shards);
  if (!plan) return plan.error();
  const std::set<unsigned> cpus(plan->shards.begin(), plan->shards.end());
  const bool uses_dpdk = config->broker.bypass.has_value();
  Findings findings = check_all(
      {machine, {cpus.begin(), cpus.end()}, uses_dpdk, uses_dpdk || config->broker.idle.busy_poll});
  if (config->cluster.is_on()) check_cluster(config->cluster, findings);
  request.wants_json ? print_json(findings) : print_text(findings, file);
  return {};
}

}  // namespace switchyard::doctor
