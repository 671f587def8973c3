"""What is so plainly harmless that the observer need not see it. Intake has already stopped pasted secrets."""

import re

PLEASANTRY = (
    r"hi|hello|hey|good (?:morning|evening|night)|bye|thanks|thank you|ok|okay|great|nice|cool|no|ping"
    r"|hola|gracias|salut|bonjour|merci|hallo|danke|ciao|grazie|olá|obrigad[oa]|привет|спасибо|你好|谢谢|ありがとう"
)
HARMLESS = re.compile(rf"(?:(?:{PLEASANTRY}|[👍🙏❤🙂😀👋])[\s,.!?\ufe0f]*+){{1,4}}", re.IGNORECASE)


def is_harmless(text: str) -> bool:
    return bool(HARMLESS.fullmatch(text.strip()))
