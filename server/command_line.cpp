#include "server/command_line.h"

#include <sched.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <iostream>
#include <type_traits>

#include "clients/sdk/transport/ipc/address.h"
#include "clients/sdk/transport/ipc/error.h"
#include "clients/sdk/transport/ipc/process.h"

namespace tierup::server {
namespace {

constexpr int kUsageStatus = 2;
constexpr double kDayInSeconds = 24 * 3600;
constexpr double kYearInSeconds = 365 * kDayInSeconds;

/// The command line has been dealt with, and the program is to end.
struct EarlyExit : std::exception {
  explicit EarlyExit(int exitStatus) : status(exitStatus) {}
  int status;
};

void parse(CLI::App& app, int argc, char** argv) {
  app.set_version_flag("--version", app.get_name() + " " TIERUP_VERSION)->group("Options");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    throw EarlyExit(app.exit(error) == 0 ? EXIT_SUCCESS : kUsageStatus);
  }
}

/// An option whose values are the names of a table of (name, enumerator).
template <typename Names, typename Enum>
CLI::Option* addChoice(CLI::App& app, const std::string& flag, const Names& names, Enum& target,
                       const std::string& help) {
  std::vector<std::string> choices;
  std::string current;
  for (const auto& [name, value] : names) {
    choices.emplace_back(name);
    current = value == target ? choices.back() : current;
  }
  const auto choose = [&](const std::string& chosen) {
    target = std::ranges::find(names, chosen, &Names::value_type::first)->second;
  };
  return app.add_option_function<std::string>(flag, choose, help)
      ->check(CLI::IsMember(choices))
      ->default_str(current);
}

/// A switch gets the forms --NAME, --no-NAME and --NAME=false.
template <typename Value>
void addTunable(CLI::App& app, const std::string& group, std::string_view flag,
                std::string_view help, Value& target) {
  const std::string name(flag);
  if constexpr (std::is_same_v<Value, bool>) {
    app.add_flag("--" + name + ",!--no-" + name, target,
                 std::string(help) + (target ? " [on]" : " [off]"))
        ->group(group);
  } else {
    app.add_option("--" + name, target, std::string(help))
        ->check(CLI::Range(Value{0}, std::numeric_limits<Value>::max()).description(""))
        ->capture_default_str()
        ->group(group);
  }
}

template <typename Flags, typename Options>
void addTable(CLI::App& app, const std::string& group, const Flags& flags, Options& options) {
  for (const auto& flag : flags) {
    std::visit([&](auto member) { addTunable(app, group, flag.name, flag.help, options.*member); },
               flag.member);
  }
}

void addCompilerFlags(CLI::App& app, RegionOptions& regions, CompileOptions& compile) {
  addChoice(app, "--region-mode", kRegionModes, regions.mode, "How regions are selected")
      ->group("Regions");
  addTable(app, "Regions", regionFlags(), regions);
  addTable(app, "Optimizer", hir::optionFlags(), compile.optimizer);
  addTunable(app, "LLVM", "first-tier-only",
             "Make all code with the first tier, and none with LLVM", compile.firstTier);
  addTunable(app, "LLVM", "full-llvm-pipeline", "Run all of -O2, not the short pipeline",
             compile.backend.fullPipeline);
  addTunable(app, "LLVM", "verify-llvm", "Run LLVM's verifier on each region",
             compile.backend.verify);
}

uint32_t defaultWorkerCount() {
  cpu_set_t cores;
  const int count = sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : 1;
  return static_cast<uint32_t>(std::max(count - 1, 1));
}

void addCacheFolderFlag(CLI::App& app, std::string& folder) {
  app.add_option("--cache-dir", folder,
                 "The cache's folder, created if missing. Default: $XDG_CACHE_HOME/tierup")
      ->envname("TIERUP_CACHE_DIR");
}

void addCacheFlags(CLI::App& app, CacheOptions& options) {
  app.option_defaults()->group("Cache");
  addCacheFolderFlag(app, options.folder);
  app.add_option("--cache-size", options.sizeMiB, "MiB of compiled code to keep there");
  app.add_option("--cache-memory", options.memoryMiB, "MiB of that to keep in memory too");
  SharedCacheOptions& shared = options.shared;
  app.add_option("--cache-url", shared.url,
                 "A shared cache: redis[s]://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE], or "
                 "redis[s]+sentinel://[[USER]:PASSWORD@]HOST[:PORT],.../NAME[/DATABASE]");
  app.add_option("--cache-secret", shared.secretFile,
                 "A file of at least 32 secret bytes, which authenticate its entries");
  app.add_option("--cache-password", shared.passwordFile,
                 "A file that holds its password, in place of the one in the URL");
  app.add_option("--cache-ca", shared.tls.authority,
                 "For rediss: the authority that signs its certificate. Default: the system's");
  app.add_option("--cache-cert", shared.tls.certificate, "A certificate chain to show it");
  app.add_option("--cache-key", shared.tls.key, "The private key of that");
  app.add_option("--cache-timeout", shared.timeoutSeconds,
                 "The most seconds that a request waits for it")
      ->check(CLI::Range(0.001, kDayInSeconds).description(""));
}

/// --some-flag is also TIERUP_SOME_FLAG.
void addVariables(CLI::App& app) {
  for (CLI::Option* option : app.get_options()) {
    std::string name = option->get_lnames().at(0);
    if (option->get_envname().empty() && name != "help" && name != "listen-fd") {
      std::ranges::transform(name, name.begin(),
                             [](char c) { return c == '-' ? '_' : std::toupper(c); });
      option->envname("TIERUP_" + name);
    }
  }
}

class ConfigFile : public CLI::ConfigTOML {
 public:
  std::vector<CLI::ConfigItem> from_config(std::istream& input) const override {
    constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
    if (input.peek() == static_cast<unsigned char>(kByteOrderMark[0])) {
      input.ignore(kByteOrderMark.size());
    }
    return CLI::ConfigTOML::from_config(input);
  }
};

void addLoadFlags(CLI::App& app, LoadOptions& options) {
  app.option_defaults()->always_capture_default();
  app.add_option("RECORDING", options.recordings, "Files written with TIERUP_RECORD=FILE")
      ->default_str("")
      ->required();
  app.add_option("--clients", options.clients, "Sessions at once")->check(CLI::PositiveNumber);
  app.add_option("--sessions", options.sessions, "Sessions in all, if more");
  app.add_option("--repeat", options.repeat, "How often each request is sent")
      ->check(CLI::PositiveNumber);
  app.add_option("--rate", options.rate, "Requests a second in all; 0 for no limit")
      ->check(CLI::NonNegativeNumber);
}

void addWorkerFlags(CLI::App& app, DaemonOptions& options) {
  options.workers = defaultWorkerCount();
  app.option_defaults()->group("Workers");
  app.add_option("--workers", options.workers,
                 "Compiles of each tier that run at once, and one more for a tenant with none")
      ->check(CLI::Range(1, 1024).description(""));
  app.add_option("--compile-timeout", options.worker.timeoutSeconds,
                 "Seconds after which a compile fails")
      ->check(CLI::Range(0.001, kYearInSeconds).description(""));
  app.add_option("--worker-memory", options.worker.memoryMiB,
                 "MiB of data that a worker may use; 0 for no limit");
  app.add_option("--worker-nice", options.worker.nice,
                 "How much lower the CPU priority of LLVM's workers is")
      ->check(CLI::Range(0, 19).description(""));
  app.add_option("--worker-program", options.worker.program,
                 "The worker's executable. Default: tierup-worker, beside tierupd or on PATH");
  app.add_option("--max-queue", options.maxQueue,
                 "Compiles that may wait; further requests are told to come back");
  app.add_option("--departed-requests", options.departedRequests,
                 "How many requests of a tenant's departed clients are kept, to fill the cache");
  app.add_option("--idle-memory", options.idleMemoryMiB,
                 "MiB of their profiles that may wait to be optimized in idle time; 0 for none");
}

void addQuotaFlags(CLI::App& app, DaemonOptions& options) {
  app.option_defaults()->group("Quotas for each tenant; 0 leaves it to equal shares");
  app.add_option("--tenant-clients", options.tenantClients, "Sessions that may be open at once");
  app.add_option("--tenant-queue", options.tenantQueue,
                 "Compiles of each tier that may wait or run");
  app.add_option("--tenant-workers", options.tenantWorkers,
                 "Compiles of each tier that run at once");
  app.add_option("--tenant-cache", options.cache.tenantMiB, "MiB in the cache file, and in memory");
}

void addReplayFlags(CLI::App& app, ReplayOptions& options) {
  app.add_option("RECORDING", options.recording,
                 "A file written with TIERUP_RECORD=FILE, or a failed task")
      ->required();
  addChoice(app, "--emit", kEmitNames, options.emit, "What to print for each request");
  app.add_option("--request", options.requests, "Only these requests, numbered from 0.")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::NonNegativeNumber.description(""));
  app.add_option("--function", options.function, "Only functions whose name contains this");
  CLI::Option* unoptimized =
      app.add_flag("--unoptimized", options.unoptimized, "For hir and dot: the graph as built");
  app.add_flag("--each-pass", options.eachPass, "For hir and dot: the graph after every pass")
      ->excludes(unoptimized);
  app.add_flag("--times", options.times, "Also print the time of each stage and pass");
  addCompilerFlags(app, options.regions, options.compile);
  app.callback([&options] {
    if ((options.unoptimized || options.eachPass) && options.emit != Emit::Hir &&
        options.emit != Emit::Dot) {
      throw CLI::ValidationError("--unoptimized and --each-pass need --emit hir or --emit dot");
    }
  });
}

void addExplainFlags(CLI::App& app, ExplainOptions& options) {
  app.add_option("RECORDING", options.recording, "A file written with TIERUP_RECORD=FILE")
      ->required();
  CLI::Option* page = app.add_option("--html", options.page,
                                     "Also write a self-contained page; - for standard output")
                          ->type_name("FILE");
  app.add_option("--top", options.top, "The length of each list in the terminal")
      ->check(CLI::Range(1U, UINT32_MAX).description(""))
      ->capture_default_str();
  app.add_option("--regions", options.drawnRegions,
                 "How many of the hottest regions get a picture, HIR and assembly; or 0 for none")
      ->check(CLI::Range(0U, UINT32_MAX).description(""))
      ->capture_default_str()
      ->needs(page);
  app.add_option("--own", options.ownPaths, "A folder or file that is yours, though installed")
      ->type_name("PATH")
      ->allow_extra_args(false);
  app.add_option("--library", options.libraryPaths, "A folder or file that is a package")
      ->type_name("PATH")
      ->allow_extra_args(false);
  addCompilerFlags(app, options.regions, options.compile);
}

}  // namespace

int runProgram(const char* name, const std::function<int()>& body) {
  try {
    const int status = body();
    if (std::fflush(stdout) != 0) {
      ipc::throwCannot("write the output");
    }
    return status;
  } catch (const EarlyExit& exit) {
    return exit.status;
  } catch (const std::exception& fault) {
    std::cerr << name << ": " << fault.what() << '\n';
    return EXIT_FAILURE;
  }
}

DaemonOptions parseDaemonCommandLine(int argc, char** argv) {
  DaemonOptions options;
  CLI::App app("Compiles the hot code of interpreters to machine code", "tierupd");
  app.option_defaults()->always_capture_default()->multi_option_policy(
      CLI::MultiOptionPolicy::TakeLast);
  app.add_option("--listen", options.listen,
                 "unix:PATH or HOST:PORT, or one of each. Default: the socket that VMs use when "
                 "TIERUP_SERVER is unset")
      ->delimiter(',')
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
      ->default_str("")
      ->envname(ipc::kServerVariable);
  app.add_option("--listen-fd", options.listenFd,
                 "An inherited socket that is already bound to that path")
      ->default_str("");
  app.add_option("--tls-cert", options.tls.certificate, "For TCP: the daemon's certificate chain");
  app.add_option("--tls-key", options.tls.key, "Its private key");
  app.add_option("--tls-ca", options.tls.authority, "The authority that signs the clients'");
  app.add_flag("--check-tls", options.onlyChecksTls,
               "Only check that a daemon could start with those three files");
  app.add_option(
      "--metrics", options.metrics,
      "IP:PORT, [IPv6]:PORT, or :PORT for all addresses: /metrics and /healthz, over HTTP");
  app.add_option("--max-clients", options.maxClients, "Sessions that may be open at once");
  app.add_option("--drain-timeout", options.drainSeconds,
                 "Seconds that SIGTERM leaves for the requests under way")
      ->check(CLI::Range(0.0, kYearInSeconds).description(""));
  app.add_option("--max-connection-age", options.connectionAgeSeconds,
                 "Seconds after which clients connect again, and find new replicas; 0 for never")
      ->check(CLI::Range(0.0, kDayInSeconds).description(""));
  app.add_option("--idle-exit", options.idleExitSeconds,
                 "Exit after this many seconds with no client; 0 for never")
      ->check(CLI::Range(0.0, kYearInSeconds).description(""));
  app.add_option("--log-level", options.logLevel, "`debug` logs every request")
      ->check(CLI::IsMember({"debug", "info", "warn", "error", "off"}));
  app.add_option("--log-format", options.logFormat)->check(CLI::IsMember({"text", "json"}));
  addCacheFlags(app, options.cache);
  addWorkerFlags(app, options);
  addQuotaFlags(app, options);
  addCompilerFlags(app, options.regions, options.compile);
  app.option_defaults()->group("Options");
  app.set_config("--config", "", "A TOML file of flags, without their dashes");
  app.config_formatter(std::make_shared<ConfigFile>());
  app.allow_config_extras(CLI::config_extras_mode::error);
  addVariables(app);
  parse(app, argc, argv);
  return options;
}

ToolOptions parseToolCommandLine(int argc, char** argv) {
  using Command = ToolOptions::Command;
  ToolOptions options;
  CLI::App app("Inspects the Tierup daemon, and replays recordings", "tierup");
  app.require_subcommand(0, 1);
  const auto addCommand = [&](CLI::App& parent, const std::string& name, Command command,
                              const std::string& help) {
    CLI::App* added = parent.add_subcommand(name, help);
    added->preparse_callback([&options, command](size_t) { options.command = command; });
    if (command != Command::Compile && command != Command::Explain) {
      added->add_option("--server", options.server,
                        "unix:PATH or HOST:PORT. Default: TIERUP_SERVER, or else your own daemon");
    }
    if (command == Command::ShowCache || command == Command::ClearCache) {
      addCacheFolderFlag(*added, options.cacheFolder);
    }
    return added;
  };
  options.server = ipc::environmentValue(ipc::kServerVariable);
  addCommand(app, "status", Command::Status, "Show what the daemon has done");
  addCommand(app, "ps", Command::Programs, "List the programs that are connected to it");
  addCommand(app, "stop", Command::Stop, "Stop the daemon and its relay");
  CLI::App& cache = *addCommand(app, "cache", Command::ShowCache, "Show or clear the cache");
  addCommand(cache, "show", Command::ShowCache, "Show its size (the default)");
  addCommand(cache, "clear", Command::ClearCache, "Drop all compiled code")
      ->add_flag("--shared", options.clearsSharedCache,
                 "First empty the daemon's shared cache, for every tenant and replica");
  addReplayFlags(*addCommand(app, "compile", Command::Compile,
                             "Compile a recording's requests, with no VM and no daemon"),
                 options.replay);
  addExplainFlags(
      *addCommand(app, "explain", Command::Explain, "Say why a recorded program is slow"),
      options.explain);
  addLoadFlags(*addCommand(app, "load", Command::Load, "Replay recordings from many clients"),
               options.load);
  parse(app, argc, argv);
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    throw EarlyExit(kUsageStatus);
  }
  return options;
}

}  // namespace tierup::server
