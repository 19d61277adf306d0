// Offers an algorithm of the operator that the variable OP names. For each call it prints how many
// inputs there are and the settings that NUMBERS and TEXTS name, and then declines.
#include <sprat/plugin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void print_settings(const SpratCall* call, const char* variable) {
  char names[200];
  snprintf(names, sizeof names, "%s", getenv(variable));
  for (const char* name = strtok(names, " "); name; name = strtok(NULL, " ")) {
    if (strcmp(variable, "TEXTS") == 0) {
      fprintf(stderr, "%s=%s\n", name, call->host->text(call, name));
    } else {
      fprintf(stderr, "%s=%g\n", name, call->host->number(call, name));
    }
  }
}

static const char* decline(const SpratCall* call) {
  fprintf(stderr, "inputs=%d\n", call->input_count);
  print_settings(call, "NUMBERS");
  print_settings(call, "TEXTS");
  return "it only looks";
}

const SpratPlugin* sprat_plugin(void) {
  static SpratAlgorithm algorithm = {.name = "curious", .decline = decline, .run = decline};
  static const SpratPlugin plugin = {SPRAT_PLUGIN_VERSION, 1, &algorithm, NULL};
  algorithm.op = getenv("OP");
  return &plugin;
}
