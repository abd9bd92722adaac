#include "dataplane/dpdk/output_capture.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdio>
#include <sstream>

#include "dataplane/base/bytes.h"

namespace switchyard::dpdk {
namespace {

struct Diagnosis {
  std::string_view symptom;
  std::string_view advice;
};

constexpr std::string_view kNoRights =
    "run as root, or with CAP_NET_RAW, CAP_NET_ADMIN and CAP_IPC_LOCK and access to /dev/vfio and "
    "the huge pages";
constexpr std::string_view kNoHugePages =
    "reserve huge pages (dpdk-hugepages.py --setup 1G), or for a test put \"--no-huge -m 512\" in "
    "--dpdk-eal";
constexpr std::string_view kBadArguments = "correct --dpdk-eal";

// The first that fits counts.
constexpr Diagnosis kDiagnoses[] = {
    {"Operation not permitted", kNoRights},
    {"Permission denied", kNoRights},
    {"Could not open AF_PACKET socket", kNoRights},
    {"Cannot get hugepage information", kNoHugePages},
    {"No such device", "check the interface's name in --dpdk-eal against \"ip link\""},
    {"Is another primary process running",
     "stop the other DPDK program, or put --no-shconf or a --file-prefix in --dpdk-eal"},
    {"unrecognized option", kBadArguments},
    {"invalid option", kBadArguments},
    {"requires an argument", kBadArguments},
    {"failed to parse device", "check the driver's name in --dpdk-eal, and that it is installed"},
    {"Cannot init memory", "give DPDK a size that this machine has, with -m in --dpdk-eal"},
};

}  // namespace

OutputCapture::OutputCapture()
    : file_(memfd_create("dpdk", MFD_CLOEXEC)), output_(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)),
      errors_(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0)) {
  std::fflush(nullptr);
  dup2(file_.get(), STDOUT_FILENO);
  dup2(file_.get(), STDERR_FILENO);
}

OutputCapture::~OutputCapture() {
  std::fflush(nullptr);
  dup2(output_.get(), STDOUT_FILENO);
  dup2(errors_.get(), STDERR_FILENO);
}

std::string OutputCapture::text() const {
  std::fflush(nullptr);
  std::string text(64 * kKiB, '\0');
  text.resize(std::max<ssize_t>(0, pread(file_.get(), text.data(), text.size(), 0)));
  return text;
}

Error OutputCapture::explain(const std::string& failure, const std::string& usual_advice) const {
  const std::string all = text();
  const auto line_with = [&](std::string_view symptom) {
    std::istringstream lines(all);
    for (std::string line; std::getline(lines, line);) {
      if (!line.empty() && line.find(symptom) != std::string::npos) return line;
    }
    return std::string();
  };
  for (const auto& [symptom, advice] : kDiagnoses) {
    if (const std::string line = line_with(symptom); !line.empty())
      return {fmt::format("{} ({}): {}", failure, line, advice)};
  }
  const std::string first = line_with("");
  return {fmt::format("{}{}: {}", failure, first.empty() ? "" : " (" + first + ")", usual_advice)};
}

}  // namespace switchyard::dpdk
