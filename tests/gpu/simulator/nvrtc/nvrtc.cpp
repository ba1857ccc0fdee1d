// NVRTC, simulated: the host's compiler builds the kernel as a shared library, with a check on every access to memory.

#include "kernels/cuda/api/nvrtc.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <utility>
#include <vector>

#include "kernel_interface.h"
#include "simulator.h"

struct _nvrtcProgram {  // NOLINT(bugprone-reserved-identifier): NVIDIA's name
  std::string source;
  std::string log;
  std::string image;
  bool is_portable = false;
};

namespace {

using namespace sampan::cuda;  // NOLINT(google-build-using-namespace)
namespace fs = std::filesystem;

constexpr int kArchitectures[] = {75, 80, 86, 89, 90};

// CMake writes these two: the compiler, and the text of kernel_interface.h and prelude.h.
constexpr const char* kCompiler = SIMULATOR_COMPILER;
constexpr std::string_view kPrelude =
#include "prelude_text.h"
    ;

constexpr const char* kFlags =
    "-std=c++17 -O0 -w -pipe -shared -fPIC -fvisibility=hidden -fno-exceptions "
    "-fno-strict-aliasing -fwrapv "
    "-ffp-contract=off -fsanitize=thread,alignment --param=tsan-instrument-func-entry-exit=0 "
    "-nostdlib -s -lgcc";

std::string between(std::string_view text, std::string_view before, std::string_view after) {
  const size_t first = text.find(before) + before.size();
  return std::string(text.substr(first, text.find(after, first) - first));
}

// Knows statements of the form: asm("name %0, %1;" : "=f"(result) : "h"(operand));
std::string without_assembly(const std::string& source) {
  std::istringstream lines(source);
  std::string text;
  for (std::string line; std::getline(lines, line);) {
    if (line.find("asm(\"") != std::string::npos) {
      std::string name = between(line, "asm(\"", " ");
      std::replace(name.begin(), name.end(), '.', '_');
      const std::string result = between(line.substr(line.find("\"=")), "(", ")");
      line = result + " = ptx_" + name + "(" + between(line.substr(line.rfind(':')), "(", ")") + ");";
    }
    text.append(line).append("\n");
  }
  return text;
}

std::string for_the_host(const std::string& source) {
  const std::string name = between(source, "__launch_bounds__(kThreads) ", "(");
  return std::string(kPrelude) + without_assembly(source) + "namespace sampan::cuda::device {\n" +
         "using Parameter = " + between(source, "__grid_constant__ ", " call)") + ";\n" +
         "extern \"C\" [[gnu::visibility(\"default\")]] const simulator::KernelEntry simulated_kernel{\"" + name +
         "\", sizeof(Parameter), __ehdr_start, _end, [](simulator::Builtins* given, const void* call) { "
         "set_builtins(given); " +
         name + "(*static_cast<const Parameter*>(call)); }};\n}\n";
}

std::string contents(const fs::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

bool run_compiler(const fs::path& source, const fs::path& library, const fs::path& log) {
  std::vector<std::string> words{kCompiler, source, "-o", library};
  std::istringstream flags(kFlags);
  for (std::string flag; flags >> flag;) words.push_back(flag);
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
  pid_t child = 0;
  int status = posix_spawn(&child, kCompiler, &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (status != 0) return false;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status == 0;
}

nvrtcResult give(const std::string& bytes, char* target) {
  std::memcpy(target, bytes.data(), bytes.size());
  return NVRTC_SUCCESS;
}

nvrtcResult give(size_t size, size_t* target) {
  *target = size;
  return NVRTC_SUCCESS;
}

}  // namespace

SIMULATED const char* nvrtcGetErrorString(nvrtcResult result) {
  return result == NVRTC_ERROR_COMPILATION ? "NVRTC_ERROR_COMPILATION" : "NVRTC_ERROR_INVALID_OPTION";
}

// Sampan's cache is keyed on this, so it is that of no real compiler, and changes with what is simulated.
SIMULATED nvrtcResult nvrtcVersion(int* major, int* minor) {
  static const size_t hash = std::hash<std::string>()(std::string(kPrelude) + kCompiler + kFlags);
  *major = 0;
  *minor = static_cast<int>(hash >> 33);
  return NVRTC_SUCCESS;
}

SIMULATED nvrtcResult nvrtcGetNumSupportedArchs(int* count) {
  *count = std::size(kArchitectures);
  return NVRTC_SUCCESS;
}

SIMULATED nvrtcResult nvrtcGetSupportedArchs(int* architectures) {
  std::copy(std::begin(kArchitectures), std::end(kArchitectures), architectures);
  return NVRTC_SUCCESS;
}

SIMULATED nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char* name, int header_count,
                                         const char* const* headers, const char* const* header_names) {
  *program = new _nvrtcProgram{source};
  return NVRTC_SUCCESS;
}

SIMULATED nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
  delete std::exchange(*program, nullptr);
  return NVRTC_SUCCESS;
}

SIMULATED nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char* const* options) {
  simulator::count("compilations");
  simulator::ImageHeader header{};
  std::memcpy(header.magic, simulator::kImageMagic, sizeof header.magic);
  for (const std::string_view option : std::span(options, count)) {
    if (!option.starts_with("--gpu-architecture=")) continue;
    header.capability = std::stoi(std::string(option.substr(option.find('_') + 1)));
    header.is_portable = program->is_portable = option.find("=compute_") != std::string::npos;
  }
  if (std::count(std::begin(kArchitectures), std::end(kArchitectures), header.capability) == 0) {
    return simulator::refuse(NVRTC_ERROR_INVALID_OPTION, "NVRTC is given no architecture that it knows");
  }
  std::string folder = fs::temp_directory_path() / "simulated-nvrtc-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) return NVRTC_ERROR_COMPILATION;
  std::ofstream(folder + "/kernel.cpp") << for_the_host(program->source);
  const bool compiled = run_compiler(folder + "/kernel.cpp", folder + "/kernel.so", folder + "/log");
  program->log = contents(folder + "/log");
  const std::string library = contents(folder + "/kernel.so");
  fs::remove_all(folder);
  header.library_bytes = library.size();
  program->image = std::string(reinterpret_cast<const char*>(&header), sizeof header) + library;
  return compiled ? NVRTC_SUCCESS : NVRTC_ERROR_COMPILATION;
}

SIMULATED nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t* size) {
  return give(program->log.size() + 1, size);
}
SIMULATED nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* log) { return give(program->log + '\0', log); }
SIMULATED nvrtcResult nvrtcGetPTXSize(nvrtcProgram program, size_t* size) { return give(program->image.size(), size); }
SIMULATED nvrtcResult nvrtcGetPTX(nvrtcProgram program, char* ptx) { return give(program->image, ptx); }

// There is none for a virtual architecture.
SIMULATED nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t* size) {
  return give(program->is_portable ? 0 : program->image.size(), size);
}
SIMULATED nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* cubin) {
  return give(program->is_portable ? "" : program->image, cubin);
}
