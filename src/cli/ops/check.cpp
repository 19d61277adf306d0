#include "sprat/ops/trials/check.h"

#include "cli/ops/actions.h"
#include "cli/ops/columns.h"
#include "cli/terminal.h"
#include "sprat/base/error.h"

namespace sprat::cli {

void check_algorithms(const Algorithms& algorithms, Device& device) {
  if (!device.is_host()) note("Checking on " + describe_device(device));
  constexpr size_t faults_shown = 3;
  constexpr std::string_view row = "{:6}  {:>7}  {:>8}  {:>7}";
  const NameColumns names(algorithms);
  print_heading(names.heading() + formatted(row, "RESULT", "CHECKED", "DECLINED", "ERROR"));
  std::vector<std::string> wrong;
  for (const Algorithm* algorithm : algorithms) {
    print(names.of(*algorithm));  // first, so that a plug-in that crashes has been named
    const auto [accepted, declined, error, faults, absence] =
        check_algorithm(*algorithm, registry().algorithms(), device);
    if (absence) {
      print(formatted(row, "absent", "-", "-", "-") + formatted("\n  {}\n", printable(*absence)));
      continue;
    }
    print(formatted(row, faults.empty() ? "ok" : "WRONG", accepted, declined,
                    faults.empty() ? formatted("{:.1e}", error) : "-") +
          "\n");
    for (size_t i = 0; i < faults.size() && i < faults_shown; ++i) {
      print(formatted("  {}\n", printable(faults[i])));
    }
    if (faults.size() > faults_shown) {
      print(formatted("  and {} more\n", faults.size() - faults_shown));
    }
    if (!faults.empty()) wrong.push_back(algorithm->op + "=" + algorithm->name);
  }
  if (wrong.empty()) return;
  fail(Fault::numeric, "{} {} wrong", join(wrong), wrong.size() == 1 ? "is" : "are");
}

}  // namespace sprat::cli
