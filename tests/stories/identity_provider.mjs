// npm's oidc-provider on loopback. The file that is named holds its people, and a claim to spoil.
import { readFileSync } from 'node:fs';
import { decodeJwt, exportJWK, generateKeyPair, SignJWT } from 'jose';
import Provider from 'oidc-provider';

const [port, redirect, file] = process.argv.slice(2);
const script = () => JSON.parse(readFileSync(file));
const { privateKey } = await generateKeyPair('RS256', { extractable: true });
const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: [{ client_id: 'runhold', client_secret: 'secret', redirect_uris: [redirect] }],
  claims: { email: ['email', 'email_verified'], profile: ['name'], groups: ['groups'] },
  jwks: { keys: [{ ...(await exportJWK(privateKey)), kid: 'one' }] },
  pkce: { required: () => true },
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...script().people[sub] }) }),
});
provider.use(async (ctx, next) => {
  await next();
  const { state, ...spoilt } = script().spoilt;
  if (ctx.body?.id_token) {
    ctx.body.id_token = await new SignJWT({ ...decodeJwt(ctx.body.id_token), ...spoilt })
      .setProtectedHeader({ alg: 'RS256', kid: 'one' })
      .sign(privateKey);
  }
  const location = ctx.response.get('location');
  if (state && location?.startsWith(redirect)) {
    ctx.set('location', location.replace(/state=\w+/, `state=${state}`));
  }
  // Its sign-in page would fetch a font.
  if (typeof ctx.body === 'string') ctx.body = ctx.body.replace(/@import url\(.*?\);/g, '');
});
provider.listen(Number(port), '127.0.0.1', () => console.log('listening'));
