#include "server/tool/explain/history.h"

#include <fmt/format.h>

#include "proto/journal.pb.h"
#include "proto/tierup.pb.h"
#include "regions/codec.h"
#include "regions/invalid_input.h"
#include "server/client_model.h"
#include "server/tool/explain/words.h"
#include "server/tool/recording_reader.h"

namespace tierup::server::explain {
namespace {

using Fate = Compile::Fate;

double secondsOf(uint64_t microseconds) { return static_cast<double>(microseconds) / 1e6; }

std::span<const uint32_t> numbersIn(const google::protobuf::RepeatedField<uint32_t>& field) {
  return {field.data(), static_cast<size_t>(field.size())};
}

class Reader {
 public:
  explicit Reader(const ExplainOptions& options)
      : options_(options.regions),
        history_{{}, Program(Packages(options.ownPaths, options.libraryPaths))} {}

  void read(const ipc::Frame& frame) {
    ++moment_;
    if (frame.kind == ipc::FrameKind::Message) {
      readMessage(parseClientMessage(frame.payload));
    } else if (frame.kind == ipc::FrameKind::Event) {
      journal::Event event;
      if (!event.ParseFromString(frame.payload)) {
        throw InvalidInput("Event: not valid protobuf");
      }
      readEvent(event);
    }
  }

  History finish() {
    history_.program.packages().checkOptions();
    history_.program.nameFiles();
    return std::move(history_);
  }

 private:
  struct Code {
    uint64_t size;
    size_t compile;
  };
  /// A site's latest request, and the latest that gave code.
  struct Site {
    size_t asked = 0;
    std::optional<size_t> installed;
  };

  void readMessage(const wire::ClientMessage& message) {
    if (message.has_description()) {
      model_ = {};
    }
    const std::optional<Request> request = model_.apply(message);
    if (message.has_description()) {
      vm_ = std::make_shared<Vm>(model_.vm());
      history_.vmName = printable(vm_->name);
    } else if (message.has_function()) {
      history_.program.addWithoutSource(message.function().id(), message.function().name());
    } else if (message.has_forget()) {
      history_.program.forget(message.forget());
    } else if (request) {
      addCompile(*request);
    }
  }

  void addCompile(const Request& request) {
    requests_[request.id] = sites_[request.function][request.offset].asked =
        history_.compiles.size();
    Compile& compile = history_.compiles.emplace_back(
        Compile{vm_, model_.description(), {request.function, request.offset}, moment_});
    try {
      compile.selection = selectRegion(*vm_, model_.profile(), request, options_);
      compile.region = encodeRegion(std::exchange(compile.selection.region, {}));
    } catch (const std::runtime_error& fault) {
      compile.fate = Fate::Failed;
      compile.cause = printable(fault.what());
    }
  }

  size_t indexOf(uint64_t request) {
    const auto found = requests_.find(request);
    if (found == requests_.end()) {
      throw InvalidInput(fmt::format("request: there is no request {}", request));
    }
    return found->second;
  }
  Compile& compileOf(uint64_t request) { return history_.compiles[indexOf(request)]; }

  void readEvent(const journal::Event& event) {
    switch (event.kind_case()) {
      case journal::Event::kStart:
        return start(event.start());
      case journal::Event::kFile:
        return history_.program.add(event.file());
      case journal::Event::kSource:
        return history_.program.add(event.source());
      case journal::Event::kObservations:
        return history_.program.add(event.observations(), moment_);
      case journal::Event::kRemark:
        return history_.program.addRemark(event.remark().function(), event.remark().text());
      case journal::Event::kInstalled:
        return install(event.installed());
      case journal::Event::kRefused:
        return refuse(event.refused());
      case journal::Event::kDropped:
        return drop(event.dropped());
      case journal::Event::kExit:
        return countExit(event.exit());
      case journal::Event::kSample:
        return addSample(event.sample());
      case journal::Event::kDisconnected:
        history_.disconnection = printable(event.disconnected());
        return;
      case journal::Event::kForked:
        return leaveParent(event.forked());
      case journal::Event::KIND_NOT_SET:
        return;
    }
  }

  void start(const journal::Start& event) {
    history_.hasJournal = true;
    history_.secondsBeforeSamples = secondsOf(event.microseconds());
    for (int helper = 0; helper < event.helpers_size(); ++helper) {
      helpers_[event.helpers(helper)].push_back(helper);
    }
    for (const journal::Start::Library& library : event.libraries()) {
      history_.program.packages().addMarker(printable(library.marker()),
                                            printable(library.package()));
    }
  }

  /// Keeps the parent's code, and drops what it did with it.
  void leaveParent(uint64_t microseconds) {
    static_cast<Samples&>(history_) = {.secondsBeforeSamples = secondsOf(microseconds)};
    history_.program.forgetSampledFiles();
    for (Compile& compile : history_.compiles) {
      compile.exits.clear();
      compile.nativeSeconds.clear();
      compile.callouts.clear();
      compile.secondsAfterInvalidation = 0;
    }
  }

  void install(const journal::Installed& event) {
    const size_t index = indexOf(event.request());
    Compile& compile = history_.compiles[index];
    Site& site = sites_[compile.site.function][compile.site.offset];
    if (site.installed && history_.compiles[*site.installed].fate == Fate::Live) {
      history_.compiles[*site.installed].fate = Fate::Replaced;
    }
    site.installed = index;
    compile.fate = Fate::Live;
    compile.bytes = event.size();
    compile.isFromCache = event.from_cache();
    // Code that was here before has been freed.
    const uint64_t end = std::max(event.address(), event.address() + event.size());
    code_.erase(code_.lower_bound(event.address()), code_.lower_bound(end));
    code_[event.address()] = {event.size(), index};
  }

  void refuse(const journal::Refused& event) {
    Compile& compile = compileOf(event.request());
    compile.fate = event.is_final() ? Fate::Failed : Fate::Refused;
    compile.cause = printable(event.reason());
  }

  void drop(const journal::Dropped& event) {
    Compile& compile = compileOf(event.request());
    compile.fate = event.symbol() != 0 ? Fate::Invalidated : Fate::Evicted;
    compile.deadSymbol = event.symbol();
    compile.cause = printable(event.cause());
  }

  [[nodiscard]] Caller callerOf(const journal::Exit& event) const {
    const Program& program = history_.program;
    if (event.outer_frames_size() % 2 != 0) {
      throw InvalidInput("exit.outer_frames: must be two numbers for each");
    }
    // The VM's stack lacks the frames that were inlined, and its position is stale.
    std::vector<Line> frames{program.lineOf({event.function(), event.offset()})};
    for (int i = 0; i < event.outer_frames_size(); i += 2) {
      frames.push_back(program.lineOf({event.outer_frames(i), event.outer_frames(i + 1)}));
    }
    std::ranges::copy(program.framesIn(numbersIn(event.callers()), Program::Numbering::OfFiles),
                      std::back_inserter(frames));
    return program.callerAmong(frames);
  }

  void countExit(const journal::Exit& event) {
    Compile& compile = compileOf(event.request());
    const auto [entry, isNew] =
        compile.exits.try_emplace({event.index(), event.reason(), event.cause()});
    if (isNew) {
      if (event.kind() > static_cast<uint32_t>(ExitKind::Hot)) {
        throw InvalidInput("exit.kind: there is no such kind");
      }
      const bool isKnown = journal::Exit::Reason_IsValid(event.reason());
      entry->second = {static_cast<ExitKind>(event.kind()),
                       {event.function(), event.offset()},
                       {event.types().begin(), event.types().end()},
                       isKnown ? static_cast<tierup_reason>(event.reason()) : TIERUP_REASON_UNKNOWN,
                       printable(event.cause()),
                       callerOf(event),
                       compile.fate == Fate::Invalidated};
    }
    entry->second.count = event.count();
  }

  Compile* compileAt(uint64_t address) {
    const auto after = code_.upper_bound(address);
    if (after == code_.begin()) {
      return nullptr;
    }
    const auto& [start, code] = *std::prev(after);
    return address - start < code.size ? &history_.compiles[code.compile] : nullptr;
  }

  static Activity activityOf(const journal::Sample& sample) {
    switch (sample.landmark()) {
      case journal::Sample::LANDMARK_COLLECTOR:
        return Activity::Collector;
      case journal::Sample::LANDMARK_JIT:
        return Activity::Jit;
      case journal::Sample::LANDMARK_EXIT:
        return Activity::Exits;
      default:
        return sample.in_library() ? Activity::Library : Activity::Interpreter;
    }
  }

  void addSample(const journal::Sample& sample) {
    Program& program = history_.program;
    ++history_.samples;
    for (const std::string& name : sample.new_files()) {
      program.addSampledFile(name);
    }
    const std::vector<Line> frames =
        program.framesIn(numbersIn(sample.callers()), Program::Numbering::OfSamples);
    const Caller caller = program.callerAmong(frames);
    const double seconds = secondsOf(sample.microseconds());
    const std::optional<Spot> spot = program.spotAt(sample.instruction());
    std::optional<Line> line = frames.empty() ? std::nullopt : std::optional(frames.front());
    if (spot) {
      line = program.lineOf(*spot);
    }
    Compile* compile = compileAt(sample.code());
    if (compile != nullptr && sample.callee() == 0) {
      compile->nativeSeconds[caller] += seconds;
      return;
    }
    if (compile != nullptr) {
      const auto helpers = helpers_.find(sample.callee());
      compile->callouts[{helpers != helpers_.end() ? helpers->second : std::vector<uint32_t>(),
                         line, sample.in_library(), caller}] += seconds;
      return;
    }
    const Activity activity = activityOf(sample);
    // The VM's position is stale in an exit, and beside the point in the JIT's own work.
    const bool isPlaced = line && activity != Activity::Exits && activity != Activity::Jit;
    Times& times =
        isPlaced ? history_.placeTimes[program.placeOf(*line, caller)] : history_.unplaced;
    times[activity] += seconds;
    if (activity == Activity::Interpreter) {
      spot ? addInterpretedTime(spot->function, seconds) : addColdTime(line, seconds);
    }
  }

  void addColdTime(std::optional<Line> line, double seconds) {
    history_.coldSeconds += seconds;
    if (line) {
      history_.coldPackages[history_.program.packageOf(*line)] += seconds;
    }
  }

  void addInterpretedTime(uint32_t function, double seconds) {
    Phase phase = Phase::Profiling;
    for (const auto& [offset, site] : sites_[function]) {
      Compile* code = site.installed ? &history_.compiles[*site.installed] : nullptr;
      if (code != nullptr && code->fate == Fate::Invalidated) {
        code->secondsAfterInvalidation += seconds;
        phase = Phase::Invalidated;
        break;
      }
      if (code == nullptr && history_.compiles[site.asked].fate == Fate::Unanswered) {
        phase = Phase::Waiting;
      } else if (code != nullptr && phase == Phase::Profiling) {
        phase = Phase::Compiled;
      }
    }
    history_.interpreted[function][phase] += seconds;
  }

  const RegionOptions& options_;
  History history_;
  ClientModel model_;
  std::shared_ptr<const Vm> vm_;
  /// Counts frames, to tell what came before what.
  uint64_t moment_ = 0;
  std::map<uint64_t, size_t> requests_;
  /// By function, then offset.
  std::map<uint32_t, std::map<uint32_t, Site>> sites_;
  /// Both by address.
  std::map<uint64_t, Code> code_;
  std::map<uint64_t, std::vector<uint32_t>> helpers_;
};

}  // namespace

History readHistory(const ExplainOptions& options) {
  RecordingReader file(options.recording);
  Reader reader(options);
  while (const std::optional<ipc::Frame> frame = file.nextFrame()) {
    try {
      reader.read(*frame);
    } catch (const InvalidInput& fault) {
      file.fail(printable(fault.what()));
    }
  }
  return reader.finish();
}

}  // namespace tierup::server::explain
