# ruff: noqa: RUF001
"""The words with which people introduce a password, in the languages that redaction reads."""

PASSWORD_WORDS = tuple(
    word.replace("_", " ")
    for word in """password passwd passphrase passcode passwort kennwort
    mot_de_passe contraseña contrasena clave senha palavra-passe wachtwoord hasło
    haslo heslo lösenord passord adgangskode kodeord salasana jelszó parola şifre
    пароль κωδικός 密码 密碼 口令 パスワード 暗証番号 비밀번호 mật_khẩu
    كلمة_المرور كلمة_السر رمز_عبور
    סיסמה पासवर्ड รหัสผ่าน kata_sandi 비번 패스워드 암호 parola_d'ordine jelszav pasword
    passwrd p/w code_wifi code_wi-fi wlan-schlüssel""".split()
)
# A bare word for "key" has too many other meanings, so most of these name an API.
KEY_WORDS = tuple(
    word.replace("_", " ")
    for word in """api-schlüssel clé_api clé_d'api chave_de_api chave_api chiave_api api-sleutel
    api-nyckel klucz_api api_anahtarı api_ключ api-ключ ключ_api токен 密钥 密鑰 秘钥 令牌 apiキー
    api_キー トークン api_키 토큰 مفتاح_api""".split()
)
# These go between the word and what it is the password of: "the password for the router".
PREPOSITIONS = "|".join(
    """for of on to at in i we you für fürs vom von zum zur des du de d'\\w+ pour del para do da dos
    per della di voor van för till til dla na pro k от для к на до của untuk של que""".split()
)
# These come right before the password itself.
COPULAS = "|".join(
    """is was be remains ist lautet war est c'est était es era é è e' är er on je jest to это
    (?:should|will|would)\\sbe (?:has\\sbeen|was)\\s(?:changed|reset|set)\\sto
    là adalah ay هي היא είναι — – - → ->""".split()
)
# These follow the word in some languages: "my", "new" and "current".
QUALIFIERS = "saya|kami|mitt|min|nueva|nova|nuova|baru|actual|atual|attuale|actuel|μου|שלי|ko"
ADVERBS = "now|still|just|currently|actually|jetzt|ahora|maintenant|agora"
# In scripts without spaces, these follow the word directly.
PARTICLES = "(?:就是|是|为|為|改成了?|改为|设为|设置为|は|が|는|은|คือ)"
