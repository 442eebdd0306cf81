#include "common/config/xml.h"

#include <libxml/parser.h>
#include <libxml/tree.h>

#include <algorithm>
#include <memory>
#include <optional>

#include "common/files.h"
#include "common/text.h"

namespace heddle {
namespace {

constexpr int kMaxIncludes = 256;
constexpr int kMaxIncludeDepth = 16;

std::string FromXml(const xmlChar* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

// libxml2 can resolve includes too, but then forgets which file each line came from.
class XmlReader {
 public:
  Result<XmlElement> Read(const fs::path& path, int depth) {
    HEDDLE_ASSIGN(const std::string content, ReadFile(path, size_t{16} << 20));
    const std::unique_ptr<xmlParserCtxt, void (*)(xmlParserCtxt*)> parser(xmlNewParserCtxt(),
                                                                          xmlFreeParserCtxt);
    std::string first_error;
    parser->_private = &first_error;
    parser->sax->serror = &KeepFirstError;
    const std::unique_ptr<xmlDoc, void (*)(xmlDoc*)> document(
        xmlCtxtReadMemory(
            parser.get(), content.data(), static_cast<int>(content.size()), path.c_str(), nullptr,
            XML_PARSE_NONET | XML_PARSE_NOENT | XML_PARSE_NOCDATA | XML_PARSE_BIG_LINES),
        xmlFreeDoc);
    if (document == nullptr || !first_error.empty()) {
      return Invalid("{}:{}", path.string(), first_error.empty() ? "1: it is empty" : first_error);
    }
    return Convert(*xmlDocGetRootElement(document.get()), path, depth);
  }

 private:
  static void KeepFirstError(void* parser, xmlError* error) {
    auto& first = *static_cast<std::string*>(static_cast<xmlParserCtxt*>(parser)->_private);
    if (!first.empty() || error->level == XML_ERR_WARNING) return;
    first =
        fmt::format("{}: not well-formed XML: {}", error->line, Printable(Trim(error->message)));
  }

  Result<XmlElement> Convert(const xmlNode& node, const fs::path& path, int depth) {
    XmlElement element;
    element.name = FromXml(node.name);
    element.origin = fmt::format("{}:{}", path.string(), xmlGetLineNo(&node));
    for (const xmlAttr* attribute = node.properties; attribute != nullptr;
         attribute = attribute->next) {
      const xmlNode* value = attribute->children;
      element.attributes[FromXml(attribute->name)] =
          value != nullptr ? FromXml(value->content) : "";
    }
    for (const xmlNode* child = node.children; child != nullptr; child = child->next) {
      if (child->type == XML_TEXT_NODE) element.text += FromXml(child->content);
      if (child->type != XML_ELEMENT_NODE) continue;
      HEDDLE_ASSIGN(XmlElement converted, Convert(*child, path, depth));
      if (converted.name == "include" && converted.attributes.contains("href")) {
        HEDDLE_TRY(Include(converted, path, depth, element.children));
      } else {
        element.children.push_back(std::move(converted));
      }
    }
    return element;
  }

  Result<> Include(XmlElement& include, const fs::path& from, int depth,
                   std::vector<XmlElement>& into) {
    std::string href = include.attributes["href"];
    if (href.starts_with("file:")) href.erase(0, 5);
    if (href.find("://") != std::string::npos) {
      return Invalid("{}: only local files can be included, not {}", include.origin, href);
    }
    if (depth == kMaxIncludeDepth || ++includes_ > kMaxIncludes) {
      return Invalid("{}: too many includes; does {} include itself?", include.origin, href);
    }
    Result<XmlElement> included = Read((from.parent_path() / href).lexically_normal(), depth + 1);
    if (included) {
      into.push_back(std::move(*included));
      return {};
    }
    if (included.error().code != Code::kNotFound) return Failure(included.error());
    const auto fallback = std::ranges::find(include.children, "fallback", &XmlElement::name);
    if (fallback == include.children.end()) {
      return Invalid("{}: {}", include.origin, included.error().message);
    }
    std::ranges::move(fallback->children, std::back_inserter(into));
    return {};
  }

  int includes_ = 0;
};

}  // namespace

Result<XmlElement> ReadXml(const fs::path& path) { return XmlReader().Read(path, 0); }

std::string EscapeXml(std::string_view text) {
  const std::string terminated(text);
  const std::unique_ptr<xmlChar, xmlFreeFunc> escaped(
      xmlEncodeSpecialChars(nullptr, reinterpret_cast<const xmlChar*>(terminated.c_str())),
      xmlFree);
  return FromXml(escaped.get());
}

}  // namespace heddle
