#include "sprat/text/grammar/formats.h"

#include "sprat/text/grammar/regex.h"

namespace sprat::grammars {
namespace {

struct StringFormat {
  std::string pattern;
  int64_t longest = Counts::unbounded;
};

std::string date_pattern() {
  const std::string day = R"((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30))"
                          "|(0[13578]|1[02])-31";
  const std::string fourth = "(0[48]|[2468][048]|[13579][26])";
  return formatted(R"((?!0000)(\d\d\d\d-({0})|(\d\d{1}|{1}00)-02-29))", day, fourth);
}

// RFC 3339, appendix A.
std::string duration_pattern() {
  const std::string time = "T({0}H({0}M({0}S)?)?|{0}M({0}S)?|{0}S)";
  const std::string date = "({0}Y({0}M({0}D)?)?|{0}M({0}D)?|{0}D)";
  const std::string whole = "P(" + date + "(" + time + ")?|" + time + "|{0}W)";
  return formatted(fmt::runtime(whole), R"(\d{1,6})");
}

// Eight groups, or up to seven around a "::". The last two may be written as IPv4.
std::string ipv6_pattern(const std::string& ipv4) {
  const std::string group = "[0-9a-fA-F]{1,4}";
  std::string pattern = formatted("({0}:){{6}}({0}:{0}|{1})", group, ipv4);
  for (int before = 0; before <= 7; ++before) {
    pattern += before == 0 ? "|::(" : formatted("|({}:){{{}}}:(", group, before);
    if (before <= 6) pattern += formatted("|({0}:){{0,{1}}}{0}", group, 6 - before);
    if (before <= 5) pattern += formatted("|({}:){{0,{}}}{}", group, 5 - before, ipv4);
    pattern += ")";
  }
  return "(" + pattern + ")";
}

std::string uuid_pattern(std::string_view version, std::string_view variant) {
  return formatted("{0}{{8}}-{0}{{4}}-{1}{0}{{3}}-{2}{0}{{3}}-{0}{{12}}", "[0-9a-fA-F]", version,
                   variant);
}

std::map<std::string, StringFormat, std::less<>> list_formats() {
  const std::string clock = R"(([01]\d|2[0-3]):[0-5]\d)";
  const std::string time = clock + R"(:[0-5]\d(\.\d{1,9})?(Z|[+-])" + clock + ")";
  const std::string octet = R"((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d))";
  const std::string ipv4 = octet + R"((\.)" + octet + "){3}";
  const std::string label = "[a-zA-Z0-9](-?[a-zA-Z0-9]){0,30}";
  const std::string host = "(" + label + R"(\.)*[a-zA-Z](-?[a-zA-Z0-9]){0,30})";
  const std::string word = "[a-zA-Z0-9!#$%&'*+/=?^_`{|}~-]+";
  const std::string email = word + R"((\.)" + word + ")*@(" + label + R"(\.)+[a-zA-Z]{2,24})";
  const std::string segment = R"(([\w.~!$&'()*+,;=@-]|%[0-9a-fA-F]{2}))";
  const std::string letter = "(" + segment + "|:)";
  const std::string path = "(/" + letter + "*)*";
  const std::string ending = formatted(R"((\?({0}|[/?])*)?(#({0}|[/?])*)?)", letter);
  const std::string server = R"(//([\w.~:-]+@)?()" + host + "|" + ipv4 + R"()(:[1-5]?\d{1,4})?)";
  const std::string absolute =
      formatted("[a-zA-Z][a-zA-Z0-9+.-]*:({0}{1}|(//)?/{2}+{1}|{2}+{1})", server, path, letter);
  const std::string relative = formatted("({0}+{1}|/({2}+{1})?)?", segment, path, letter);

  std::map<std::string, StringFormat, std::less<>> formats = {
      {"date", {date_pattern()}},
      {"time", {time}},
      {"date-time", {date_pattern() + "T" + time}},
      {"duration", {duration_pattern()}},
      {"uuid", {uuid_pattern("[0-9a-fA-F]", "[0-9a-fA-F]")}},
      {"ipv4", {ipv4}},
      {"ipv6", {ipv6_pattern(ipv4)}},
      {"ipvanyaddress", {ipv4 + "|" + ipv6_pattern(ipv4)}},
      {"hostname", {host, 253}},
      {"email", {email, 64}},
      {"uri", {absolute + ending}},
      {"uri-reference", {"(" + absolute + "|" + relative + ")" + ending}},
      {"json-pointer", {"(/([^/~]|~[01])*)*"}},
  };
  formats["byte"] =
      formats["base64"] = {formatted("({0}{{4}})*({0}{{2}}==|{0}{{3}}=)?", "[a-zA-Z0-9+/]")};
  formats["idn-hostname"] = formats["hostname"];
  formats["idn-email"] = formats["email"];
  formats["iri"] = formats["url"] = formats["uri"];
  formats["iri-reference"] = formats["uri-reference"];
  for (const std::string version : {"1", "3", "4", "5", "6", "7", "8"}) {
    formats["uuid" + version] = {uuid_pattern(version, "[89abAB]")};
  }
  // Any string is one of these.
  for (const char* name : {"binary", "password", "path", "file-path", "directory-path"}) {
    formats[name] = {};
  }
  return formats;
}

}  // namespace

std::optional<TextSet> texts_of_format(std::string_view name, Budget& budget) {
  static const auto formats = list_formats();
  const auto found = formats.find(name);
  if (found == formats.end()) return std::nullopt;
  const auto& [pattern, longest] = found->second;
  if (pattern.empty()) return TextSet();
  return TextSet{texts_matching("^(" + pattern + ")$", budget), {0, longest}};
}

}  // namespace sprat::grammars
