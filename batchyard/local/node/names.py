"""Answers DNS queries about the cluster's names. Any other name does not exist."""

import dns.exception
import dns.flags
import dns.message
import dns.rcode
import dns.rdatatype
import dns.rrset

_UDP_BYTES = 512
_TCP_BYTES = 65535
_TTL_SECONDS = 5


def answer(packet: bytes, names: dict[str, list[str]], *, over_tcp: bool = False) -> bytes | None:
    """None if the packet is not a query."""
    try:
        query = dns.message.from_wire(packet)
        reply = dns.message.make_response(query, recursion_available=True)
        (question,) = query.question
    except (dns.exception.DNSException, ValueError):
        return None
    reply.flags |= dns.flags.AA
    found = names.get(question.name.to_text(omit_final_dot=True).lower())
    if not found:
        reply.set_rcode(dns.rcode.NXDOMAIN)
    elif question.rdtype == dns.rdatatype.A:
        reply.answer.append(dns.rrset.from_text_list(question.name, _TTL_SECONDS, "IN", "A", found))
    limit = _TCP_BYTES if over_tcp else max(query.payload, _UDP_BYTES)
    return reply.to_wire(max_size=limit, prefer_truncation=True)
