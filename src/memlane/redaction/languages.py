# ruff: noqa: RUF001
"""The words with which people introduce a password, in the languages that redaction reads."""

PASSWORD_WORDS = tuple(
    word.replace("_", " ")
    for word in """password passwd passphrase passcode passwort kennwort mot_de_passe contraseña
    contrasena clave senha palavra-passe wachtwoord hasło haslo heslo lösenord passord adgangskode
    kodeord salasana jelszó parola şifre пароль κωδικός 密码 密碼 口令 パスワード 暗証番号 비밀번호
    mật_khẩu كلمة_المرور كلمة_السر رمز_عبور סיסמה पासवर्ड รหัสผ่าน kata_sandi""".split()
)
# These go between the word and what it is the password of: "the password for the router".
PREPOSITIONS = "|".join(
    """for of on to at in i we you für fürs vom von zum zur des du de d'\\w+ pour del para do da dos
    per della di voor van för till til dla na pro k от для к на до của untuk של""".split()
)
# These come right before the password itself.
COPULAS = "|".join(
    """is was be remains ist lautet war est c'est était es era é è e' är er on je jest to это
    (?:should|will|would)\\sbe là adalah هي היא είναι — – - → ->""".split()
)
POSSESSIVES = "saya|kami|mitt|min"
ADVERBS = "now|still|just|currently|actually|jetzt|ahora|maintenant|agora"
# In scripts without spaces, these follow the word directly.
PARTICLES = "(?:就是|是|为|為|改成了?|改为|设为|设置为|は|が|는|은|คือ)"
