"""Words that hint at a procedure or at its absence. They only add to the evidence of structure."""

import re


def _any_of(words: str) -> re.Pattern[str]:
    """A trailing + stands for any ending. Scripts without spaces match anywhere."""
    parts = [word.replace("_", " ") for word in words.split()]
    spaced = "|".join(word.replace("+", r"\w*") for word in parts if ord(word[0]) < 0x2E80)
    unspaced = "".join(f"|{word}" for word in parts if ord(word[0]) >= 0x2E80)
    return re.compile(rf"(?<![\w-])(?:{spaced})(?![\w-]){unspaced}")


STEP = _any_of("""
    step phase stage pass round gate шаг этап фаза стадия крок етап paso fase etapa passo étape etape schritt stufe
    stap krok etap adım aşama langkah tahap bước steg vaihe lépés βήμα שלב الخطوة خطوة المرحلة مرحله گام चरण
    步 阶段 階段 ステップ 手順 フェーズ 단계
""")
"""Before a number, these name one part of a sequence..."""

CHOICE = _any_of("""
    recipe method option workflow example pattern approach strategy scenario case use_case mode path way variant
    alternative rule tip tier level layer type template principle issue problem error pitfall mistake technique
    version figure table chapter appendix вариант способ метод пример правило кейс сценарий режим уровень
    opción método ejemplo regla opção exemplo exemple méthode règle beispiel methode regel variante
    方法 方式 方案 示例 场景 例 방법 예시
""")
"""...and these one of several alternatives or topics."""

PROCEDURE = _any_of("""
    procedure steps step-by-step step_by_step workflow process pipeline phases stages method methodology algorithm
    protocol playbook runbook walkthrough sequence routine instructions what_to_do what_you_do how_to_proceed
    cycle flow loop
    процедур+ шаги порядок конвейер процесс алгоритм этапы инструкци+ пошагов+ пайплайн кроки
    procedimiento procedimento procedura procédure pasos passos passaggi étapes proceso processo processus flujo fluxo
    instrucciones instruções déroulement schritte ablauf arbeitsablauf vorgehen+ anleitung stappen werkwijze kroki
    adımlar langkah+ alur quy_trình
    流程 步骤 步驟 工作流 手順 ワークフロー フロー 절차 단계 워크플로
""")

GENERAL = _any_of("the core main typical standard canonical basic general default complete full recommended agent your")
"""Beside one of those, these leave it the procedure of the whole skill, where any other word makes it one of a kind."""

USAGE = _any_of("""
    how_to how_it_works usage quick_start quickstart getting_started execution run running task your_task when_invoked
    использование uso
""")

PREPARATION = _any_of("""
    setup set_up startup install+ first-time one-time onboarding auth authentication configuration установка настройка
    instalación configuración instalação einrichtung 安装 配置 セットアップ インストール 설치
""")

ONE_TASK = _any_of("workflow flow recipe flujo fluxo 工作流 ワークフロー 워크플로")
"""With a word that narrows it, such a title stands for one of a skill's tasks."""

PICK_ONE = _any_of("""
    pick_one choose_one one_of_these one_of_the_following either alternative+ whichever first_that first_match
    один_из одно_из на_выбор uno_de l'une_des eine_der 任选 选择一 いずれか
""")
"""These introduce a choice, and no sequence."""

ASIDE = _any_of("""
    prerequisite+ precondition+ requirement+ pitfall+ gotcha+ caveat+ limitation+ limits rule rules guideline+
    principle+ practices tips notes mistakes traps anti-pattern+ patterns concepts criteria constraints guardrails
    checklist when_to when_not when_this triggers outputs output inputs example+ troubleshoot+ issues errors faq
    reference+ resources related see_also features capabilities options modes types commands operations workflows
    recipes methods use_cases safety security structure architecture layout overview hierarchy priority priorities
    policy questions verification red_flags decision
    правил+ принцип+ ошибк+ питфол+ ловушк+ ограничени+ требовани+ когда ссылки пример+ советы заметки факт+ устроен+
    reglas regras règles regeln regole principios requisitos prérequis voraussetzungen errores erros erreurs fehler
    notas hinweise consejos dicas conseils tipps ejemplos exemplos exemples beispiele cuándo quando quand wann
    注意 规则 原则 示例 常见 前提 前置 参考 限制 陷阱 ルール 制約 주의 규칙 예시
""")

_VERBS = """
    acknowledge add adapt aggregate align analyse analyze announce answer append apply archive ask assemble assess
    assign audit back brief build calculate call capture categorize check choose classify clean cleanup clarify
    clear click clone
    close collect combine commit compare compile compose compute configure confirm connect convert copy create decide
    decompose deduplicate define delete deliver deploy describe detect determine diagnose discover dispatch download
    draft edit enable ensure evaluate examine execute explain explore export extract fetch fill filter find finish fix
    follow format gather generate get give go group handle identify implement import initialize inspect install
    interpret investigate iterate launch list load locate log look make map mark measure merge monitor move name
    navigate note notify observe open parse patch pick plan post prepare present print produce propose prove publish
    pull push put query rank read reconcile record refine remove render repeat replace reply report reproduce research
    resolve restart restore return review rewrite run save scan schedule score search select send set ship show sort
    split start state stop store submit summarise summarize survey sync synthesize tag take tell test trace transform
    translate triage try understand update upload validate verify wait write
"""
_ACTIONS = frozenset(_VERBS.split())
_SEQUENCE = frozenset(("first", "then", "next", "finally", "after", "once", "сначала", "затем", "primero", "luego"))
_CASE = re.compile(r"(?:if|when|for|with|via|using|on|or|otherwise|если|через|si|wenn|falls)\b|如果")
_MAXIM = re.compile(r"(?:never|always|don't|do not|no|not|avoid|prefer|не|никогда|всегда|nunca|jamais|nie)\b|\w+ing\b")


def reads_as_action(label: str) -> bool:
    words = re.findall(r"\w+", label.lower().removeprefix("re-"))
    return bool(words) and (words[0] in _ACTIONS or words[0] in _SEQUENCE or words[0].endswith(("ть", "йте", "ите")))


def reads_as_topic(label: str) -> bool:
    """A maxim or a gerund, as in lists of rules and of mistakes."""
    return _MAXIM.match(label.lower()) is not None


def reads_as_case(label: str) -> bool:
    """A condition or a means, as in "If it is a PDF" and "With Docker"."""
    return _CASE.match(label.lower()) is not None


def is_english(text: str) -> bool:
    words = re.findall(r"[^\W\d]+", text[:6000].lower())
    common = sum(word in ("the", "and", "to", "of", "for", "with", "is", "it", "when", "use") for word in words)
    return common >= 0.035 * len(words)
