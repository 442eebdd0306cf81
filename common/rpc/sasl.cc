#include "common/rpc/sasl.h"

#include <sasl/sasl.h>
#include <sasl/saslplug.h>
#include <sasl/saslutil.h>

#include <array>
#include <mutex>
#include <optional>

namespace heddle::rpc {
namespace {

constexpr const char* kPasswordPlugin = "heddle";
constexpr const char* kMissingModule = "cannot start DIGEST-MD5; is libsasl2-modules installed?";

// Cyrus asks a plugin for the password, with no way to pass the plugin our state.
struct PasswordQuery {
  const SaslServer::PasswordLookup& lookup;
  std::optional<Error> refusal;
};
thread_local PasswordQuery* current_query = nullptr;

int LookUpPassword(void* /*context*/, sasl_server_params_t* params, unsigned flags,
                   const char* user, unsigned length) {
  if ((flags & SASL_AUXPROP_AUTHZID) != 0 || current_query == nullptr) return SASL_OK;
  const Result<std::string> identifier = FromBase64({user, length});
  const Result<std::string> password = identifier ? current_query->lookup(*identifier) : identifier;
  if (!password) {
    current_query->refusal = password.error();
    return SASL_NOUSER;
  }
  const std::string text = ToBase64(*password);
  return params->utils->prop_set(params->propctx, SASL_AUX_PASSWORD, text.data(),
                                 static_cast<int>(text.size()));
}

int StartPasswordPlugin(const sasl_utils_t* /*utils*/, int /*max_version*/, int* version,
                        sasl_auxprop_plug_t** plugin, const char* /*name*/) {
  static sasl_auxprop_plug_t description = {
      0, 0, nullptr, nullptr, &LookUpPassword, const_cast<char*>(kPasswordPlugin), nullptr};
  *version = SASL_AUXPROP_PLUG_VERSION;
  *plugin = &description;
  return SASL_OK;
}

int GetSaslOption(void* /*context*/, const char* /*plugin*/, const char* option, const char** value,
                  unsigned* length) {
  const std::string_view name = option;
  if (name != "mech_list" && name != "auxprop_plugin") return SASL_FAIL;
  *value = name == "mech_list" ? "DIGEST-MD5" : kPasswordPlugin;
  if (length != nullptr) *length = std::string_view(*value).size();
  return SASL_OK;
}

// Loading the other mechanisms would cost each job's master several milliseconds.
int ChoosePlugin(void* /*context*/, const char* file, sasl_verify_type_t type) {
  const bool wanted = std::string_view(file).find("digestmd5") != std::string::npos;
  return type == SASL_VRFY_PLUGIN && wanted ? SASL_OK : SASL_CONTINUE;
}

int DropSaslLog(void* /*context*/, int /*level*/, const char* /*message*/) { return SASL_OK; }

template <typename Function>
sasl_callback_t SaslCallback(unsigned id, Function* function) {
  return {id, reinterpret_cast<int (*)()>(reinterpret_cast<void (*)()>(function)), nullptr};
}

const sasl_callback_t* GlobalCallbacks() {
  static const std::array<sasl_callback_t, 4> callbacks = [] {
    sasl_set_mutex([]() -> void* { return new std::mutex; },
                   [](void* mutex) { return static_cast<std::mutex*>(mutex)->lock(), 0; },
                   [](void* mutex) { return static_cast<std::mutex*>(mutex)->unlock(), 0; },
                   [](void* mutex) { delete static_cast<std::mutex*>(mutex); });
    return std::array{SaslCallback(SASL_CB_GETOPT, &GetSaslOption),
                      SaslCallback(SASL_CB_VERIFYFILE, &ChoosePlugin),
                      SaslCallback(SASL_CB_LOG, &DropSaslLog),
                      sasl_callback_t{SASL_CB_LIST_END, nullptr, nullptr}};
  }();
  return callbacks.data();
}

// Authentication alone, with no protection layer.
void AuthenticateOnly(sasl_conn_t* connection) {
  const sasl_security_properties_t properties{};
  sasl_setprop(connection, SASL_SEC_PROPS, &properties);
}

}  // namespace

std::string ToBase64(std::string_view bytes) {
  std::string text(bytes.size() / 3 * 4 + 5, '\0');
  unsigned length = 0;
  sasl_encode64(bytes.data(), bytes.size(), text.data(), text.size(), &length);
  text.resize(length);
  return text;
}

Result<std::string> FromBase64(std::string_view text) {
  std::string bytes(text.size() + 1, '\0');
  unsigned length = 0;
  if (sasl_decode64(text.data(), text.size(), bytes.data(), bytes.size(), &length) != SASL_OK) {
    return Invalid("not base64");
  }
  bytes.resize(length);
  return bytes;
}

void SaslDisposer::operator()(sasl_conn* connection) const { sasl_dispose(&connection); }

Result<std::string> SaslServer::Challenge() {
  static const bool ready =
      sasl_server_init(GlobalCallbacks(), "heddle") == SASL_OK &&
      sasl_auxprop_add_plugin(kPasswordPlugin, &StartPasswordPlugin) == SASL_OK;
  sasl_conn_t* connection = nullptr;
  // Hadoop's service name is empty. A null host name would make Cyrus look ours up, and block.
  if (!ready || sasl_server_new("", "default", nullptr, nullptr, nullptr, nullptr,
                                SASL_SUCCESS_DATA, &connection) != SASL_OK) {
    return Fail(Code::kSystem, "{}", kMissingModule);
  }
  connection_.reset(connection);
  AuthenticateOnly(connection);
  const char* challenge = nullptr;
  unsigned length = 0;
  if (sasl_server_start(connection, "DIGEST-MD5", nullptr, 0, &challenge, &length) !=
      SASL_CONTINUE) {
    return Fail(Code::kSystem, "{}", kMissingModule);
  }
  return std::string(challenge, length);
}

Result<std::string> SaslServer::Verify(std::string_view response, const PasswordLookup& lookup) {
  PasswordQuery query{lookup, std::nullopt};
  current_query = &query;
  const char* proof = nullptr;
  unsigned length = 0;
  const int status =
      sasl_server_step(connection_.get(), response.data(), response.size(), &proof, &length);
  current_query = nullptr;
  if (query.refusal) {
    const bool passing = query.refusal->code == Code::kUnavailable;
    return Fail(passing ? Code::kUnavailable : Code::kInvalidToken, "{}", query.refusal->message);
  }
  if (status != SASL_OK) return Fail(Code::kInvalidToken, "the token's password is wrong");
  return std::string(proof, length);
}

Result<std::string> SaslClient::Respond(std::string_view identifier, std::string_view password,
                                        std::string_view challenge) {
  static const bool ready = sasl_client_init(GlobalCallbacks()) == SASL_OK;
  // A callback without a function makes Cyrus ask through `prompts`.
  static const std::array<sasl_callback_t, 4> asked = {{{SASL_CB_AUTHNAME, nullptr, nullptr},
                                                        {SASL_CB_USER, nullptr, nullptr},
                                                        {SASL_CB_PASS, nullptr, nullptr},
                                                        {SASL_CB_LIST_END, nullptr, nullptr}}};
  sasl_conn_t* connection = nullptr;
  if (!ready ||
      sasl_client_new("", "default", nullptr, nullptr, asked.data(), 0, &connection) != SASL_OK) {
    return Fail(Code::kSystem, "{}", kMissingModule);
  }
  connection_.reset(connection);
  AuthenticateOnly(connection);
  sasl_interact_t* prompts = nullptr;
  if (sasl_client_start(connection, "DIGEST-MD5", &prompts, nullptr, nullptr, nullptr) !=
      SASL_CONTINUE) {
    return Fail(Code::kSystem, "{}", kMissingModule);
  }
  const std::string user = ToBase64(identifier);
  const std::string secret = ToBase64(password);
  const char* response = nullptr;
  unsigned length = 0;
  const auto step = [&] {
    return sasl_client_step(connection, challenge.data(), challenge.size(), &prompts, &response,
                            &length);
  };
  int status = step();
  for (; status == SASL_INTERACT; status = step()) {
    for (sasl_interact_t* prompt = prompts; prompt->id != SASL_CB_LIST_END; ++prompt) {
      const std::string& answer = prompt->id == SASL_CB_PASS ? secret : user;
      prompt->result = answer.c_str();
      prompt->len = answer.size();
    }
  }
  if (status != SASL_CONTINUE) return Fail(Code::kInvalidToken, "{}", sasl_errdetail(connection));
  return std::string(response, length);
}

Result<> SaslClient::Verify(std::string_view proof) {
  const char* response = nullptr;
  unsigned length = 0;
  sasl_interact_t* prompts = nullptr;
  if (connection_ == nullptr || sasl_client_step(connection_.get(), proof.data(), proof.size(),
                                                 &prompts, &response, &length) != SASL_OK) {
    return Fail(Code::kInvalidToken, "the server does not know the token's password");
  }
  return {};
}

}  // namespace heddle::rpc
