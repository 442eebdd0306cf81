#include "common/http/metrics.h"

#include <prometheus/text_serializer.h>
#include <sys/resource.h>
#include <unistd.h>

#include <map>
#include <memory>
#include <ranges>
#include <string>
#include <vector>

#include "common/text.h"
#include "common/version.h"

namespace heddle::http {

struct Metrics::Families {
  std::map<std::string, prometheus::MetricFamily> by_name;
};

Metrics::Metrics() : families_(std::make_unique<Families>()) {}
Metrics::~Metrics() = default;

void Metrics::Add(const std::string& name, const char* help, double value, const Labels& labels) {
  prometheus::MetricFamily& family = families_->by_name[name];
  family.name = "heddle_" + name;
  family.help = help;
  family.type =
      name.ends_with("_total") ? prometheus::MetricType::Counter : prometheus::MetricType::Gauge;
  prometheus::ClientMetric& sample = family.metric.emplace_back();
  sample.counter.value = sample.gauge.value = value;
  for (const auto& [key, text] : labels) sample.label.push_back({key, ValidUtf8(text)});
}

void Metrics::Add(const std::string& name, const char* help, const Resource& resource,
                  const ResourceTypes& types, Labels labels) {
  for (size_t type = 0; type < types.size(); ++type) {
    labels["resource"] = types[type].name;
    Add(name, help, static_cast<double>(resource[type]), labels);
  }
}

Response Metrics::Finish() {
  Add("build_info", "The release.", 1, {{"version", std::string(kVersion)}});
  Add("process_cpu_seconds_total", "Processor time of this daemon.",
      static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
  const std::vector<std::string> pages =
      SplitList(ReadFile("/proc/self/statm").value_or("0 0"), " ");
  Add("process_resident_memory_bytes", "Memory of this daemon.",
      static_cast<double>(ParseInteger(pages.at(1)).value_or(0) * sysconf(_SC_PAGESIZE)));
  const auto all = std::views::values(families_->by_name);
  return {.content_type = "text/plain; version=0.0.4; charset=utf-8",
          .body = prometheus::TextSerializer().Serialize({all.begin(), all.end()})};
}

}  // namespace heddle::http
