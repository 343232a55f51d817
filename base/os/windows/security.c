/* Who may use a file: its access control list. */
#include "win32.h"

#include <aclapi.h>
#include <sddl.h>
#include <wchar.h>

typedef union user_token {
    TOKEN_USER about;
    BYTE room[sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE];
} user_token;

static PSID find_user(user_token *out) {
    HANDLE token;
    if (!OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token)) return NULL;
    DWORD size;
    bool found = GetTokenInformation(token, TokenUser, out, sizeof *out, &size);
    CloseHandle(token);
    return found ? out->about.User.Sid : NULL;
}

PSECURITY_DESCRIPTOR tw_private_security(void) {
    user_token token;
    PSID user = find_user(&token);
    char *name;
    if (!user || !ConvertSidToStringSidA(user, &name)) return NULL;

    /* All rights for this user, and none inherited from the folder. */
    char rules[512];
    snprintf(rules, sizeof rules, "O:%sD:P(A;;FA;;;%s)", name, name);
    LocalFree(name);
    PSECURITY_DESCRIPTOR security = NULL;
    ConvertStringSecurityDescriptorToSecurityDescriptorA(rules, SDDL_REVISION_1, &security, NULL);
    return security;
}

PSECURITY_DESCRIPTOR tw_security_of(const char *path) {
    wchar_t wide[TW_PATH_SIZE];
    PSECURITY_DESCRIPTOR security = NULL;
    if (tw_widen_path(path, wide))
        GetNamedSecurityInfoW(wide, SE_FILE_OBJECT, DACL_SECURITY_INFORMATION, NULL, NULL, NULL,
                              NULL, &security);
    return security;
}

/* The system and its administrators are as root is on POSIX. */
static bool allows_only(PACL list, PSID user) {
    for (DWORD i = 0; i < list->AceCount; i++) {
        ACCESS_ALLOWED_ACE *entry;
        if (!GetAce(list, i, (void **)&entry)) return false;
        if (entry->Header.AceType != ACCESS_ALLOWED_ACE_TYPE) continue;
        PSID allowed = &entry->SidStart;
        if (!EqualSid(allowed, user) && !IsWellKnownSid(allowed, WinLocalSystemSid) &&
            !IsWellKnownSid(allowed, WinBuiltinAdministratorsSid))
            return false;
    }
    return true;
}

bool tw_file_is_private(const char *path) {
    PSECURITY_DESCRIPTOR security = tw_security_of(path);
    if (!security) return false;

    user_token token;
    PSID user = find_user(&token);
    BOOL present, defaulted;
    PACL list = NULL;
    bool is_private = user && GetSecurityDescriptorDacl(security, &present, &list, &defaulted) &&
                      present && list && allows_only(list, user);
    LocalFree(security);
    return is_private;
}
