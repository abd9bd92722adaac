#include "control/storage/verbs.h"

#include <fmt/core.h>

#include <thread>

#include "control/common/field.h"
#include "control/storage/copy.h"
#include "control/storage/failure.h"
#include "control/storage/report.h"
#include "control/store/data_folder.h"

namespace switchyard::storage {
namespace {

constexpr int kFailedExit = 1;
constexpr int kDamagedExit = 3;  // 2 is for bad usage.
constexpr std::chrono::milliseconds kBetweenPolls{50};

struct Copied {
  std::string time;
  std::uint64_t bytes = 0;
};

template <typename Work>
int run_verb(Work work) {
  try {
    const SteadyClock clock;
    const int code = work(progress_printer(clock));
    if (std::fflush(stdout) != 0) check(errno, "write", "the output");
    return code;
  } catch (const std::runtime_error& failure) {
    fmt::print(stderr, "switchyard: {}\n", failure.what());
    return kFailedExit;
  }
}

int print(const Request& request, const Checkup& checkup) {
  fmt::print("{}", request.wants_json ? as_json(checkup).dump() + '\n' : as_text(checkup));
  return checkup.is_sound() ? 0 : kDamagedExit;
}

int print(const Request& request, const char* deed, const std::string& path, const Copied& copied) {
  if (request.wants_json) {
    const Json::Object fields{{"path", path}, {"bytes", copied.bytes}, {"time", copied.time}};
    fmt::print("{}\n", Json(fields).dump());
  } else {
    fmt::print("{} {}, as of {}, to {}\n", deed, rounded_size(copied.bytes), copied.time, path);
  }
  return 0;
}

Json ask(remote::Connection& broker, const char* method, const std::string& body = {}) {
  const remote::Reply reply = must(broker.send(method, "/v1/backup", body));
  Json answer = Json::parse(reply.body);
  if (reply.status != static_cast<int>(Status::ok))
    throw Failure(Field(answer).at("detail").text());
  return answer;
}

Copied back_up_running(const remote::Access& access, const std::string& to,
                       const OnProgress& progress) {
  const std::unique_ptr<remote::Connection> broker = must(remote::Connection::open(access));
  for (Json answer = ask(*broker, "POST", Json(Json::Object{{"path", to}}).dump());;
       answer = ask(*broker, "GET")) {
    const Field status(answer);
    const auto number = [&](const char* name) -> std::uint64_t {
      const auto* const value = status.at(name).value().as<std::int64_t>();
      if (value == nullptr) status.at(name).refuse("it must be a number");
      return *value;
    };
    if (const auto path = status.find("path"); !path || path->text() != to)
      throw Failure("the broker no longer knows of this backup; verify " + to);
    const std::string& state = status.at("state").text();
    if (state == "failed") throw Failure(status.at("error").text());
    if (state == "done") return {status.at("time").text(), number("bytes")};
    progress(state, number("bytes_done"), number("bytes"));
    std::this_thread::sleep_for(kBetweenPolls);
  }
}

}  // namespace

int run_verify(const Request& request) {
  return run_verb([&](const OnProgress& progress) {
    const Descriptor lock = must(DataFolder::lock(request.access.data_folder));
    must(DataFolder::check_finished(request.access.data_folder));
    return print(request, verify(request.access.data_folder, progress));
  });
}

int run_repair(const Request& request) {
  return run_verb([&](const OnProgress& progress) {
    const Descriptor lock = must(DataFolder::lock(request.access.data_folder));
    must(DataFolder::check_usable(request.access.data_folder));
    return print(request, repair(request.access.data_folder, progress));
  });
}

int run_backup(const Request& request) {
  return run_verb([&](const OnProgress& progress) {
    const std::string to = std::filesystem::absolute(request.backup);
    if (request.names_broker || DataFolder::is_held(request.access.data_folder))
      return print(request, "Backed up", to, back_up_running(request.access, to, progress));
    const Manifest manifest = back_up_stopped(request.access.data_folder, to, progress);
    return print(request, "Backed up", to, {manifest.time, manifest.bytes()});
  });
}

int run_restore(const Request& request) {
  return run_verb([&](const OnProgress& progress) {
    const Manifest manifest = restore(request.backup, request.access.data_folder, progress);
    return print(request, "Restored", request.access.data_folder,
                 {manifest.time, manifest.bytes()});
  });
}

}  // namespace switchyard::storage
